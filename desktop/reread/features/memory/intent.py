"""Tells what kind of answer a question wants, by the cues of memory-lancedb-pro's knowledge/experience proposal."""

import re
from dataclasses import dataclass
from functools import reduce

from reread.model.memory import MemoryType

BOOST = 1.15


@dataclass(frozen=True, slots=True)
class Intent:
    """The kind of question, with the memories that it favours. `depth` is how much of one it needs: l0, l1 or full."""

    label: str
    # Values of memory-lancedb-pro's older `category` column.
    categories: tuple[str, ...] = ()
    depth: str = "l0"
    memory_type: MemoryType | None = None

    @property
    def confidence(self) -> str:
        return "high" if self.memory_type else "low"

    def boosted(self, score: float, column: str | None, memory_type: MemoryType) -> tuple[float, list[str]]:
        """Returns the score boosted for a matching category and type, and the names of the boosts applied."""
        applies = {"category": column in self.categories, "type": memory_type == self.memory_type}
        names = [name for name, is_so in applies.items() if is_so]
        return min(1, score * BOOST ** len(names)), names


def _rule(intent: Intent, english: str, chinese: str) -> tuple[Intent, re.Pattern[str]]:
    words, characters = (cues.replace("; ", "|") for cues in (english, chinese))
    return intent, re.compile(rf"\b(?:{words})\b|{characters}", re.ASCII | re.IGNORECASE)


# The first with a cue wins.
_RULES = (
    _rule(
        Intent("preference", ("preference", "decision"), "l0", "knowledge"),
        "convention; dislike; favorite; habit; like; prefer; preference; style; how do I usually; how do we"
        " usually; what is my approach; what is our approach; what's my approach; what's our approach",
        "喜欢; 不喜欢; 偏好; 习惯; 惯例; 风格; 常用; 别用; 不要用",
    ),
    _rule(
        Intent("experience", ("decision", "fact"), "full", "experience"),
        "earlier I; earlier we; encountered; last time; previously; ran into; recall when; remember when; "
        "we used to; when we built; when we deployed; when we did; when we shipped; when we tried",
        "上次; 上回; 那次; 那会; 之前; 以前; 先前; 记得; 还记得",
    ),
    _rule(
        Intent("decision", ("decision", "fact"), "l1", "experience"),
        "chose; decided; decision; rationale; reason for; trade-off; tradeoff; what was the reason; why did"
        " I; why did we",
        "决定; 当时决定; 为什么选; 选择了; 权衡; 取舍; 原因是",
    ),
    _rule(
        Intent("entity", ("entity", "fact"), "l1", "knowledge"),
        "contact info; details about; info on; tell me about; what team; which person; which team; who are;"
        " who is; who's my; who's our; who's the",
        "谁是; 哪个团队; 联系方式; 详情; 告诉我关于",
    ),
    _rule(
        Intent("event", ("entity", "decision"), "full", "experience"),
        "deploy; incident; last month; last sprint; last week; outage; recently; release; shipped; "
        "timeline; today; what happened; when did; yesterday",
        "最近; 什么时候; 发生了什么; 事件; 时间线; 发布; 部署; 上线",
    ),
    _rule(
        Intent("fact", ("fact", "entity"), "l1", "knowledge"),
        "api; architecture; config; configuration; documentation; endpoint; explain; how do; how does; how "
        "to; install; setup; spec; what do; what does; what is",
        "是什么; 如何; 怎么; 解释; 原理; 规则; 规范; 文档; 安装; 配置; 接口; 架构",
    ),
)


def intent_of(query: str) -> Intent:
    intents = (intent for intent, cues in _RULES if cues.search(query))
    return next(intents, Intent("broad" if query.strip() else "empty"))


def without_cues(query: str) -> str:
    return reduce(lambda text, rule: rule[1].sub(" ", text), _RULES, query)


def without_phrases(query: str) -> str:
    """Removes cues of several words, such as "last time". A single one, such as "deploy", may be the subject."""
    return reduce(
        lambda text, rule: rule[1].sub(lambda cue: " " if " " in cue[0] else cue[0], text), _RULES, query
    )
