"""ChatGPT's data export."""

import json

AT = 1_780_000_000.25


class Chat:
    def __init__(self, name="chat", title="A chat", at=AT):
        self.name, self.title, self.started, self.at, self.tip = name, title, at, at, "root"
        self.mapping = {"root": {"id": "root", "message": None, "parent": None, "children": []}}

    def add(self, name, role, content, *, under=None, recipient="all", author=None, **metadata):
        """Hangs a message from `under`, or from the last one, and makes it the current node."""
        parent, self.tip, self.at = under or self.tip, name, self.at + 10
        message = {
            "id": f"message-{name}",
            "author": {"role": role, "name": author},
            "create_time": self.at,
            "content": content if isinstance(content, dict) else parts(content),
            "recipient": recipient,
            "metadata": metadata,
        }
        self.mapping[name] = {"id": name, "message": message, "parent": parent, "children": []}
        self.mapping[parent]["children"].append(name)
        return self

    def user(self, name, content, **options):
        return self.add(name, "user", content, **options)

    def reply(self, name, content, **options):
        return self.add(name, "assistant", content, model_slug="gpt-5", **options)

    def tool(self, name, tool, sent, output, **metadata):
        self.reply(name, {"content_type": "code", "text": sent}, recipient=tool)
        return self.add(f"{name}-result", "tool", output, author=tool, **metadata)

    @property
    def stored(self):
        times = {"create_time": self.started, "update_time": self.at}
        tree = {"mapping": self.mapping, "current_node": self.tip}
        return {"title": self.title, **times, **tree, "conversation_id": self.name, "id": self.name}


def parts(*items):
    return {"content_type": "text" if len(items) == 1 else "multimodal_text", "parts": list(items)}


def image(pointer):
    return {"content_type": "image_asset_pointer", "asset_pointer": pointer}


def write_export(folder, *chats, name="conversations.json"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps([chat.stored for chat in chats], indent=1))
    return folder / name


def write_turns(folder, turns):
    chat = Chat()
    for number, (asked, answer) in enumerate(turns):
        chat.user(f"u{number}", asked).tool(f"c{number}", "python", "1", "ok").reply(f"a{number}", answer)
    return write_export(folder, chat)
