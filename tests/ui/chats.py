"""Small histories that several of the window's tests start from."""

from tests.builders import claude_code
from tests.builders.openclaw import Session


def write_chats(agent, *prompts):
    for number, prompt in enumerate(prompts):
        session = Session(f"s{number}", hour=number)
        session.turn(prompt, "Noted")
        agent.live(session)


def write_family(home):
    logs, trunk = home / ".claude/projects/-shop", claude_code.Session("trunk")
    trunk.turn("Plan the shop", "A plan")
    fork = trunk.copied_as("fork")
    trunk.prompt("Look around")
    trunk.tool("Agent", "Found it", prompt="Find the cart", description="Find")
    helper = trunk.subagent("a1")
    helper.turn("Find the cart", "Here")
    fork.prompt("Another way")
    fork.reply("Surely", model="claude-sonnet-4-5")
    fork.bookkeeping("custom-title", customTitle="The other way")
    for session in (trunk, fork, helper):
        session.write(logs)
