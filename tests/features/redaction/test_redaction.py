import json
import random
from urllib.parse import quote

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reread.features.redaction.findings import SECRET_KINDS
from reread.features.redaction.quick_check import suspect_lines
from reread.features.redaction.replacer import Replacer
from reread.features.redaction.scanner import Scanner
from reread.model.errors import RereadError
from tests.builders.secrets import PASSWORD_PLACES, api_key, card, jwt, pem, planted
from tests.features.redaction import cases, score
from tests.features.redaction.measure import entries_of, findings_in, is_left, left_alone, missed, redacted

KEY = api_key(random.Random(1))
PEM = pem(random.Random(2))


@pytest.mark.parametrize("seed", [6, 7])
def test_each_planted_secret_goes_by_itself(seed):
    assert missed(seed) == []


def test_planted_secrets_go_together_and_are_of_their_kind():
    rows = planted()
    texts = [text for _kind, text, _secret in rows]
    result = "\n".join(redacted(texts))
    assert [secret for _kind, _text, secret in rows if secret in result] == []
    assert [text for kind, text, _secret in rows if f"[{kind}-" not in redacted(text)] == []


def test_the_quick_check_passes_over_no_credential():
    lines = [orjson.dumps({"text": text}) for kind, text, _secret in planted() if kind in SECRET_KINDS]
    plain = orjson.dumps({"text": "token = lexer.next() in /home/quill, q@example.com"})
    assert suspect_lines(b"\n".join(lines)) == lines
    assert suspect_lines(b"\n".join([plain, lines[0], plain, plain, lines[-1]])) == [lines[0], lines[-1]]


def test_secrets_only_leaves_out_personal_data():
    found = findings_in(f"{KEY} q@example.com /home/quill", secrets_only=True)
    assert [(finding.label, finding.is_secret) for finding in found] == [("Anthropic API key", True)]


def test_findings_are_numbered_counted_and_shown_in_context():
    first, second = findings_in("Write to b@example.com or a@example.com today.", "B@Example.com")
    assert (first.placeholder, first.value, first.count) == ("[email-1]", "b@example.com", 2)
    assert (second.placeholder, second.before, second.after) == (
        "[email-2]",
        "Write to b@example.com or ",
        " today.",
    )
    assert not second.is_secret
    users = findings_in("/home/quill", "/home/quill\n/home/quill", "/home/quill\n/home/quince")
    assert [(user.value, user.count) for user in users] == [("quill", 4), ("quince", 1)]


@pytest.mark.parametrize(
    "text",
    [
        "password = get_password()",
        "password = os.environ['DB_PASSWORD']",
        "connect(user=user, password=password)",
        "login(password=pw, token=tok)",
        "self.password = other.password",
        "    password=password,\n",
        "TOKEN=${TOKEN} PASSWORD=$DB_PASSWORD SECRET=$(cat secret)",
        "API_KEY=<your-key>\nAPI_TOKEN=your-token-goes-here\nPASSWORD=********",
        "PASSWORD=\nUSER=app",
        "  token: string;\n  password: string\n  secret: Uint8Array",
        "password: ${{ secrets.PASSWORD }}",
        'input("Password: ") + "x"',
        '{"password": "Enter your password", "max_tokens": 4096, "next_page_token": "a1b2c3d4e5f6"}',
        "Authorization: Bearer $TOKEN, or Bearer authentication",
        "postgres://app:${PASSWORD}@db.internal/shop http://localhost:3000/@vite/client",
        "PWD=/srv/shop",
        "socks5://<user>:<password>@proxy",
        'arguments += ["--password", password]',
        "Decimal('+35236450.6')",
        "commit 3f2a9c1d8e7b6a5f4e3d2c1b0a9f8e7d6c5b4a39 and 3f2a9c1",
        "41111111-1111-1111-8111-411111111111",
        "v1.22.333 10.0.19045.3803 127.0.0.1 2024-05-06T07:08:09.123+02:00 1714979289123456",
        "0.4111111111111111 and 4111111111111112",
        "pkg@1.2.3 @scope/pkg@2.0.0-beta.one git@github.com:org/repo.git icon@2x.png",
        "+@pytest.mark.slow\\n@app.route",
        "task-management-system-overview sk-spinner-double-bounce-large",
        "/home/user/x /home/runner/work /Users/Shared/y C:\\Users\\Public",
        "https://example.com/home/news src/home/banner.ts /api/users/quill",
        'if text.startswith("-----BEGIN '
        + 'PRIVATE KEY-----"): return loadPrivateKeyFromPemEncodedString(text)',
        "\n".join(pem(random.Random(3), "CERTIFICATE")),
        "password: [password-1] in /home/[user-1]",
    ],
)
def test_harmless_text_is_left_alone(text):
    assert findings_in(text, json.dumps(text)) == []


@pytest.mark.parametrize("sign", "+- ")
def test_a_private_key_goes_from_the_lines_of_a_diff(sign):
    lines = tuple(sign + line for line in [*PEM, "done"])
    expected = (sign + PEM[0], *[f"{sign}[private-key-1]"] * (len(PEM) - 2), sign + PEM[-1], f"{sign}done")
    assert redacted({"lines": lines}) == {"lines": expected}


def test_a_certificate_beside_a_key_stays():
    certificate = "\n".join(pem(random.Random(3), "CERTIFICATE"))
    result = redacted("\n".join([certificate, *PEM, certificate]))
    assert result.count(certificate) == 2
    assert not any(line in result for line in PEM[1:-1])


@pytest.mark.parametrize("size", range(97, 106))
def test_the_short_last_line_of_a_key_goes(size):
    lines = pem(random.Random(size), size=size)
    # A plus sign in front may be a diff's, and stays.
    assert {line.lstrip("+") for line in redacted("\n".join(lines)).split("\n")[1:-1]} == {"[private-key-1]"}


@pytest.mark.parametrize("mark", ["", "…", "..."])
@pytest.mark.parametrize("length", [16, 25, 60])
def test_a_key_cut_short_has_the_placeholder_of_the_whole(mark, length):
    value = {"subject": f"echo {KEY[:length]}{mark}", "input": f"echo {KEY}"}
    assert redacted(value) == {"subject": f"echo [api-key-1]{mark}", "input": "echo [api-key-1]"}


def test_other_values_cut_short_go_too():
    token = jwt(random.Random(4))
    whole = f"PASSWORD=Tr0ub4dor-and-3 {token} quill.q@example.com\n" + "\n".join(PEM)
    titles = ["use Tr0ub4dor…", f"use {token[:50]}", "use quill.q@exa", f"use {PEM[1][:9]}…"]
    assert redacted([*titles, whole])[:4] == [
        "use [password-1]…",
        "use [jwt-1]",
        "use [email-1]",
        "use [private-key-1]…",
    ]


def test_a_key_seen_only_cut_short_goes():
    assert redacted(f"Try {KEY[:24]}…") == "Try [api-key-1]…"
    assert not is_left(PEM[1][:20], redacted(f"{PEM[0]} {PEM[1][:20]}…"))


def test_a_secret_found_once_goes_in_every_spelling():
    secret = 'p@ss "wörd"/9\\'
    forms = [secret, quote(secret, ""), json.dumps(secret)[1:-1], json.dumps(json.dumps(secret))[3:-3]]
    assert (
        redacted([{"password": secret}, *(f"x {form} y" for form in forms)])[1:] == ["x [password-1] y"] * 4
    )


def test_fields_are_known_by_their_names():
    value = {
        "env": [{"name": "DB_PASSWORD", "value": "sesame"}],
        "argv": ["login", "--password", "swordfish"],
        "headers": {"Authorization": "Basic cTpxMTIzNDU2Nzg=", "Cookie": "sid=a1b2c3d4e5f6a7"},
        "passcode": 4821,
        "port": 4821,
        "paid": int(card(random.Random(5))),
        "q@example.com": True,
        "Q@example.com": None,
    }
    assert redacted(value) == {
        "env": [{"name": "DB_PASSWORD", "value": "[password-1]"}],
        "argv": ["login", "--password", "[password-2]"],
        "headers": {"Authorization": "Basic [api-key-1]", "Cookie": "sid=[api-key-2]"},
        "passcode": "[password-3]",
        "port": 4821,
        "paid": "[card-1]",
        "[email-1]": True,
        "[email-1]'": None,
    }


def test_a_common_word_goes_only_where_it_is_the_password():
    value = [{"password": "test"}, "Run the test.", "test", "PASSWORD=test pytest", "pg://test:test@db/test"]
    assert redacted(value) == [
        {"password": "[password-1]"},
        "Run the test.",
        "test",
        "PASSWORD=[password-1] pytest",
        "pg://test:[password-1]@db/test",
    ]
    assert redacted('password = "password"  # a password') == 'password = "[password-1]"  # a password'


@pytest.mark.parametrize("password", ["sesame", "s3same", "Sesame9!"])
@pytest.mark.parametrize("wrap", [str, json.dumps])
def test_a_short_password_goes_from_its_place(password, wrap):
    # In prose, a plain word is not taken for a password.
    places = [place for place in PASSWORD_PLACES if not (password.isalpha() and place.startswith("The"))]
    assert [place for place in places if password in redacted(wrap(place.format(password)))] == []


def test_a_user_name_goes_as_a_whole_word():
    text = "/home/al -home-al-code al:al also\\nal Al_laptop metal %2Fal%2F al@example.com"
    assert redacted(text) == (
        "/home/[user-1] -home-[user-1]-code [user-1]:[user-1] also\\n[user-1] "
        "[user-1]_laptop metal %2F[user-1]%2F [email-1]"
    )
    assert redacted("/Users/q.quill/x -Users-q-quill-x") == "/Users/[user-1]/x -Users-[user-1]-x"
    assert redacted("C:\\Users\\Q Quill\\x") == "C:\\Users\\[user-1]\\x"


def test_a_name_inside_a_password_is_no_second_finding():
    assert [finding.value for finding in findings_in("PASSWORD=a1password:b2password:c3d4")] == [
        "a1password:b2password:c3d4"
    ]


def test_a_long_number_before_a_name_does_not_stall_the_scan():
    number = "7" * 50
    assert redacted({f"{number} password_b64_2": "sesame"}) == {f"{number} password_b64_2": "[password-1]"}


@pytest.mark.parametrize("sign", [",", "\t", "  "])
def test_a_secret_goes_from_the_last_column_of_a_table_with_one_row(sign):
    assert redacted(f"id{sign}password\nbob{sign}sesame") == f"id{sign}password\nbob{sign}[password-1]"


def test_values_that_overlap_leave_nothing():
    assert redacted("north wind mill", words=["north wind", "wind mill", "wind"]) == "[word-1][word-2]"


def test_the_users_words_go_in_any_case():
    text = "İ ACME acmecorp ÉCOLE a.b axb Io ion 東京都"
    words = ["Acme", "école", "a.b", "io", "東京", " ", "absent"]
    assert (
        redacted(text, words=words) == "İ [word-1] [word-1]corp [word-2] [word-3] axb [word-4] ion [word-5]都"
    )


def test_the_users_patterns():
    assert redacted(["é\nT-1 and T-22", "xT-1"], patterns=[r"T-\d+", "z*"]) == [
        "é\n[pattern-1] and [pattern-2]",
        "x[pattern-1]",
    ]
    assert findings_in("a" * 50_000 + "!", patterns=["^(a+)+$"]) == []
    with pytest.raises(RereadError, match=r"The pattern \(open cannot be used: missing \)"):
        Scanner(patterns=["(open"])


def test_an_unticked_finding_stays():
    text = "a@example.com b@example.com"
    assert Replacer(findings_in(text)[1:]).redacted(text) == "a@example.com [email-2]"
    assert Replacer([]).redacted(text) == text


def test_values_that_orjson_refuses_are_scanned():
    assert redacted([2**80, f"\ud83d {KEY}"]) == [2**80, "\ud83d [api-key-1]"]


@given(st.text(), st.text(), st.sampled_from(" \n\"'=:(/"))
def test_a_key_goes_whatever_surrounds_it(before, after, gap):
    assert not is_left(KEY, json.dumps(redacted({"text": [before + gap + KEY + after]})))


def test_hashes_ids_versions_and_code_in_the_samples_are_left_alone(samples, read):
    entries = entries_of(read(samples))
    shares = left_alone(entries, findings_in(*entries))
    kept, total = shares.pop("Lines of code")
    assert kept / total > 0.995
    assert all(kept == total > 100 for kept, total in shares.values()), shares


@pytest.mark.parametrize("tail", [";", "&&", ",", ")", "|"])
def test_a_password_in_a_command_ends_before_the_shells_signs(tail):
    text = "mysql -u root -p{0}" + tail + " then {0} again"
    assert redacted(text.format("Quince77pie")) == text.format("[password-1]")


def test_a_url_encoded_password_is_one_finding():
    text = "postgres://me:{}@db.internal/x, typed as {} here"
    assert len(findings_in(text.format("q%40uince55", "it"))) == 1
    assert redacted(text.format("q%40uince55", "q@uince55")) == text.format(*["[password-1]"] * 2)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("await page.fill('input[name=password]', '{}')", "sunflower"),
        ('page.getByLabel("Password").fill("{}")', "sunflower"),
        ("cy.get('#login-password').type('{}')", "sunflower"),
        ('driver.find_element(By.ID, "passwd").send_keys("{}")', "sunflower"),
        ("[Note] A temporary password is generated for root@localhost: {}", ">k;qFj(p/sd,"),
        ("Password was reset for user quill: {}\nDone", "sunflower"),
        ('Client("AC' + "0a1b" * 8 + '", "{}")', "9f3c7e21" * 4),
        ("new RestClient(\n  account,\n  '{}'\n)", "q7w3k9z2x8m4v6b1n5c0"),
    ],
)
def test_a_secret_goes_from_a_form_a_log_and_a_clients_arguments(text, secret):
    assert not is_left(secret, redacted(text.format(secret)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('connect("db", "shop", "Tr5ew4Qa3s")', 'connect("db", "shop", "[password-1]")'),
        ("ADMIN_LOGIN=root:Gh5tY8uu2w", "ADMIN_LOGIN=root:[password-1]"),
        ("Hi, I'm Temitope Okafor and login fails.", "Hi, I'm [name-1] and login fails."),
        ("Thanks, Chidinma", "Thanks, [name-1]"),
        ("Thanks, Gemini", "Thanks, Gemini"),
        ("My address is 12 Elm St., Boston, MA 02110 and it fails", "My address is [address-1] and it fails"),
        ("Ship to 9 Oak Road, York YO1 7HH. The app crashes.", "Ship to [address-1]. The app crashes."),
    ],
)
def test_only_the_value_goes_from_what_a_customer_writes(text, expected):
    assert redacted(text) == expected


def test_a_home_folder_that_is_an_ordinary_word_leaves_the_word_alone():
    page = "GET /home/settings gives 404. Open settings."
    assert redacted(page) == page
    assert redacted("cd /home/settings/x, then open settings") == "cd /home/[user-1]/x, then open settings"


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("credentials", 0.95),
        ("credentials-2", 0.95),
        ("personal", 0.75),
        ("personal-2", 0.75),
        ("harmless", 0.98),
    ],
)
def test_the_share_of_cases_that_come_out_right(name, least):
    chosen = [case for seed in score.SEEDS for case in cases.read(name, seed)]
    assert 1 - len(score.failures(chosen)) / len(chosen) >= least


@pytest.mark.parametrize(
    ("before", "value"),
    [
        ("PASSPORT NO. ", "J01389475"),
        ("SECRETKEY=", "kettle-88-fog"),
        ("passwordEU: ", "kettle88fog"),
        ("pinValue: ", "4821"),
        ("PINValue: ", "4821"),
    ],
)
def test_a_name_counts_where_a_capital_follows_its_first_part(before, value):
    assert [finding.value for finding in findings_in(before + value)] == [value]
