import pytest

from tests.conformance import anthropic_api as PROTOCOL  # noqa: F401
from tests.conformance.model import Call, Reply
from tests.conformance.packages import modules_of


@pytest.fixture
def claude(sandbox, model):
    (program,) = modules_of("claude-code").glob("@anthropic-ai/claude-code-linux-*/claude")
    sandbox.add_program("claude", program)
    sandbox.environment |= {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_AUTH_TOKEN": "scripted",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return lambda *words, **options: sandbox.run(
        "claude", "-p", *words, "--allowedTools", "Bash,Write,Edit,Read", **options
    )


def test_hello(claude, model, reread):
    model.on(
        "Say hello", Reply("Looking", [Call("Bash", {"command": "exit 3"}, "error")], "Hmm"), Reply("Hello")
    )
    claude("Say hello")
    reread.assert_shows(model.served)
    reread.assert_counts(model.served)
