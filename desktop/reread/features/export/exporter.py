"""Runs one export: chooses the files, finds what is to be redacted, and writes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import IO

from reread.conversations.snapshot import Snapshot
from reread.features.annotations import Annotations
from reread.features.export import redacting
from reread.features.export.contents import forms_of
from reread.features.export.destination import choose_file, suggested_name, written_atomically
from reread.features.export.footers import Footers, footers_of
from reread.features.export.options import Options, Outcome
from reread.features.export.workers import MANY_ENTRIES, Workers
from reread.features.redaction import Finding, Replacer, Scanner
from reread.features.usage import TurnTotals
from reread.library.catalogue import Catalogue
from reread.model.conversation import Conversation
from reread.model.entries import Json
from reread.model.errors import Cancelled, LibraryDamaged, RereadError
from reread.model.progress import Progress, Report
from reread.sources.export.bundle import write_bundle
from reread.sources.export.writer import Forms, parsed, write_json

Reader = Callable[[Conversation], Forms]
Opener = Callable[[], Iterator[Forms]]
ReadableOpener = Callable[[], Iterator[tuple[Forms, Footers]]]


class Exporter:
    def __init__(
        self,
        annotations: Annotations,
        catalogue: Catalogue,
        turn_totals: TurnTotals,
        snapshot: Snapshot,
        chosen: Sequence[Conversation],
        options: Options,
        report: Report,
    ) -> None:
        if not chosen:
            raise RereadError("There is no conversation to export.")
        self._annotations, self._catalogue, self._snapshot = annotations, catalogue, snapshot
        self._turn_totals, self._options, self._report = turn_totals, options, report
        self._outcome = Outcome()
        wanted = _with_related(snapshot, chosen, options)
        self._conversations = [conversation for conversation in wanted if conversation.copy.complete]
        for conversation in (conversation for conversation in wanted if not conversation.copy.complete):
            self._fail([conversation], "It is not fully indexed yet; run `reread index` first.")
        self._done, self._total = 0, _entry_count(self._conversations)
        self._replacer: Replacer | None = None

    def findings(self) -> list[Finding]:
        """Returns the sensitive values that occur in what would be exported, for the user to review."""
        replacer = Replacer(self._findings_in_family())
        with Workers(self._total) as workers:
            for conversation in self._conversations:
                forms = self._redacted(conversation, "Looking for secrets", replacer, workers)
                deque(chain(forms.entries, forms.usage_calls), maxlen=0)
        return _used_by(replacer)

    def forms(self, workers: Workers) -> Iterator[Forms]:
        """Gives each conversation as the JSON export holds it. The scan starts now, and reading waits for it."""
        scan = self._scan_family(workers) if self._options.redacts else None

        def each_one() -> Iterator[Forms]:
            replacer = scan and self._replacer_of(scan.finished().findings())
            for conversation in self._conversations:
                if replacer:
                    yield parsed(self._redacted(conversation, "Exporting", replacer, workers))
                else:
                    yield self._forms(conversation, "Exporting", self._options)

        return each_one()

    def write(self, out: str | IO[bytes]) -> Outcome:
        """Writes the export to a path or a stream. If `report` raises Cancelled, no partial file is left."""
        outcome = self._outcome
        if self._options.redacts:
            self._replacer = replacer = self._replacer_of(self._findings_in_family())
            with Workers(self._total) as workers:
                self._write_all(out, lambda each: self._redacted(each, "Exporting", replacer, workers))
                outcome.removed = _used_by(replacer)
        else:
            with Workers(self._total, count=1) as workers:
                scan = redacting.Scan(Scanner(secrets_only=True), workers)
                self._write_all(out, lambda each: scan.watched(self._forms(each, "Exporting", self._options)))
                outcome.likely_secrets = scan.finished().findings()
        return outcome

    @cached_property
    def _family(self) -> list[Conversation]:
        related = self._snapshot.with_families(self._conversations)
        return list({each.id: each for each in (*self._conversations, *related)}.values())

    def _findings_in_family(self) -> list[Finding]:
        # These workers end with the scan, which frees the memory of its patterns.
        with Workers(_entry_count(self._family)) as workers:
            return self._scan_family(workers).finished().findings()

    def _scan_family(self, workers: Workers) -> redacting.Scan:
        """Scans all related conversations in full, since a part that is left out may identify a secret."""
        options, family = self._options, self._family
        scan = redacting.Scan(Scanner(options.words, options.patterns), workers)
        exported = {conversation.id for conversation in self._conversations}

        def values() -> Iterator[Json]:
            for conversation in family:
                whole = Options(
                    left_out=frozenset({"images"}), has_raw=options.has_raw and conversation.id in exported
                )
                forms = self._forms(conversation, "Looking for secrets", whole)
                yield from map(redacting.values_of, chain([forms.head], forms.entries, forms.usage_calls))
                yield conversation.copy.title

        total, self._total = self._total, _entry_count(family)
        scan.add(values())
        self._done, self._total = 0, total
        return scan

    def _replacer_of(self, findings: list[Finding]) -> Replacer:
        return Replacer([each for each in findings if each.value not in self._options.spared])

    def _redacted(
        self, conversation: Conversation, label: str, replacer: Replacer, workers: Workers
    ) -> Forms:
        # Waiting for the workers' first batch would take longer than a short conversation does here.
        helpers = workers if workers.are_used and conversation.copy.entry_count >= MANY_ENTRIES else None
        return redacting.redacted(self._forms(conversation, label, self._options), replacer, helpers)

    def _write_all(self, out: str | IO[bytes], opened_as: Reader) -> None:
        if not self._conversations:
            return
        if not isinstance(out, str):
            # What has gone down a stream cannot be taken back, so damage must show itself first.
            for conversation in self._conversations:
                self._annotations.open(self._snapshot, conversation).pages.verify()
            self._write(out, self._conversations, opened_as)
        elif self._options.is_one_each:
            for group in self._groups():
                try:
                    self._write_file(f"{out}/", group, opened_as)
                except (Cancelled, LibraryDamaged):
                    raise
                except RereadError as error:
                    self._fail(group, str(error))
        else:
            self._write_file(out, self._conversations, opened_as)

    def _groups(self) -> list[list[Conversation]]:
        """Groups the conversations by output file, putting each subagent with its caller."""
        ids = {conversation.id for conversation in self._conversations}
        groups: dict[str, list[Conversation]] = {}
        for conversation in self._conversations:
            top = [each for each in self._snapshot.callers(conversation) if each.id in ids][-1]
            groups.setdefault(top.id, []).append(conversation)
        return list(groups.values())

    def _write_file(self, out: str, conversations: list[Conversation], opened_as: Reader) -> None:
        name = suggested_name(conversations, self._options.format, self._text)
        file = choose_file(out, name, self._conversations)
        with written_atomically(file) as stream:
            self._write(stream, conversations, opened_as)
        self._outcome.files.append(file)

    def _write(self, stream: IO[bytes], conversations: list[Conversation], opened_as: Reader) -> None:
        def opened() -> Iterator[Forms]:
            return map(opened_as, conversations)

        def readable() -> Iterator[tuple[Forms, Footers]]:
            return zip(map(parsed, opened()), map(self._footers, conversations), strict=True)

        title = self._text(self._forms(conversations[0], "Exporting", self._options).head["title"])
        kind = self._options.format
        if kind == "zip":
            members = {"conversations.json": "json", "conversations.html": "html"}
            write_bundle(
                stream,
                {name: partial(_write_as, each, opened, readable, title) for name, each in members.items()},
            )
        else:
            _write_as(kind, opened, readable, title, stream)

    def _forms(self, conversation: Conversation, label: str, options: Options) -> Forms:
        total = self._total * (2 if label == "Exporting" and self._options.format == "zip" else 1)

        def advance(entries: int) -> None:
            self._done += entries
            self._report(Progress(label, self._done, total))

        transcript = self._annotations.open(self._snapshot, conversation)
        return forms_of(transcript, self._catalogue.usage_calls(conversation), options, advance)

    def _footers(self, conversation: Conversation) -> Footers:
        span = self._options.span or range(conversation.copy.entry_count)
        totals = self._turn_totals.of(self._snapshot, conversation, span)
        return footers_of(self._annotations.open(self._snapshot, conversation), totals, span)

    def _text(self, text: str) -> str:
        return str(self._replacer.redacted(text)) if self._replacer else text

    def _fail(self, conversations: list[Conversation], reason: str) -> None:
        self._outcome.failures += [
            f"“{conversation.title}” ({conversation.id}) was not exported. {reason}"
            for conversation in conversations
        ]


def _entry_count(conversations: Sequence[Conversation]) -> int:
    return sum(each.copy.entry_count for each in conversations)


def _used_by(replacer: Replacer) -> list[Finding]:
    return [finding for finding in replacer.findings if finding.placeholder in replacer.used]


def _with_related(snapshot: Snapshot, chosen: Sequence[Conversation], options: Options) -> list[Conversation]:
    if options.span is not None and len(chosen) > 1:
        raise RereadError("A range of entries can be taken from one conversation only.")
    if options.span is not None and options.span.start >= chosen[0].copy.entry_count:
        raise RereadError(f"{chosen[0].id} has only {chosen[0].copy.entry_count:,} entries.")
    if options.span is not None or options.related == "none":
        return list({each.id: each for each in chosen}.values())
    return snapshot.with_subagents(snapshot.with_families(chosen) if options.related == "family" else chosen)


def _write_as(kind: str, opened: Opener, readable: ReadableOpener, title: str, stream: IO[bytes]) -> None:
    # Late, since JSON needs neither library.
    if kind == "html":
        from reread.features.export.page import write_page

        write_page(stream, readable(), title)
    elif kind == "markdown":
        from reread.features.export.markdown import write_markdown

        write_markdown(stream, readable())
    else:
        write_json(stream, opened())
