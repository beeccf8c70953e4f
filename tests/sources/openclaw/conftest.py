import pytest

from tests.builders.openclaw import Agent


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path / "state")


@pytest.fixture
def only(read, agent):
    """Writes a session as the live file, and gives the one conversation that the agent then has."""

    def only(session=None):
        if session:
            agent.live(session)
        (conversation,) = read(agent.folder)
        return conversation

    return only
