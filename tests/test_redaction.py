import pytest
from hypothesis import given
from hypothesis import strategies as st

from smtriage.redaction import MASK, redact

VALUE = "q7Zx" * 9  # made up, like every secret here


@pytest.mark.parametrize(
    "template",
    [
        *(f"using {prefix}{{}} now" for prefix in ("ghp_", "github_pat_", "hf_", "sk-", "sk-proj-", "nvapi-", "xoxb-")),
        "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}",
        "Authorization: Bearer {}",
        "{{'Authorization': 'Basic {}'}}",
        "curl -u me:{} https://example.com",
        "vllm serve --api-key {} --port 80",
        "['serve', '--hf-token', '{}']",
        "ServerArgs(api_key='{}', tp=8)",
        "{{'api_key': ['{}']}}",
        r'{{"log": "{{\"password\": \"{}\"}}"}}',
        "export AWS_SECRET_ACCESS_KEY={}",
        "WANDB_API_KEY: {}",
        "NGC_KEY={}",
        "DB_PASS={}",
        "access_token={}",
        "postgres://app:{}@db:5432/x",
        "https://{}@example.com/x.git",
        "https://example.com/blob?sv=1&sig={}&se=2",
        "https://hooks.slack.com/services/T0/B0/{}",
        "docker login -u me -p {} registry",
        "Cookie: session={}",
    ],
)
def test_a_secret_is_masked(template):
    redacted = redact(template.format(VALUE))
    assert "q7Zx" not in redacted and MASK in redacted
    assert redact(redacted) == redacted


@pytest.mark.parametrize(
    "text",
    [
        "max_tokens=4096, eos_token='</s>', pad_token: [PAD], tokenizer=meta/llama, api_key=None",
        "Time per output token: 12.53ms",
        "KeyError: 'sm_103'",
        "key         : shape=(8, 3349, 16, 64)",
        "SyntaxError: unexpected token: identifier",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "sha256:" + "0123456789abcdef" * 4,
        "task-scheduler-with-a-long-name, flask-sk-learn",
        "_ZN7cutlass13device_kernelIN5flash20enable_sm90_or_laterINS1_16F",
        "PASS: test_gemm, first pass: 3 kernels",
        "https://example.com:8080/a@b",
    ],
)
def test_what_a_diagnosis_needs_is_left_alone(text):
    assert redact(text) == text


def test_a_private_key_loses_its_body_and_keeps_its_lines():
    body = ("Qk9EWQzz" * 8 + "\n") * 2 + "dGFpbA==\n"
    block = f"before\n-----BEGIN RSA PRIVATE KEY-----\n{body}-----END RSA PRIVATE KEY-----\nafter"
    assert redact(block).split("\n")[2:] == [MASK, MASK, MASK, "-----END RSA PRIVATE KEY-----", "after"]
    assert redact(body.split()[0]) == MASK


def test_our_own_secrets_are_masked_whatever_their_form(monkeypatch):
    monkeypatch.setenv("SLACK_SIGNING_SECRET", "plain words here")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert redact("none of the plain words here") == f"none of the {MASK}"


@given(
    st.lists(st.sampled_from(["\n", " ", "token=", "--password", "'", "Bearer", VALUE, "://a:", "@", "login", "-p"]))
)
def test_every_line_stays_where_it_was(pieces):
    text = "".join(pieces)
    assert redact(text).count("\n") == text.count("\n")


def test_the_server_s_settings_are_masked_by_their_form():
    key = "-----BEGIN RSA PRIVATE KEY-----\\n" + "Qk9EWQzz" * 8 + "\\n-----END RSA PRIVATE KEY-----"
    dump = f"GITHUB_APP_PRIVATE_KEY={key}\nSMTRIAGE_DATABASE_URL=postgresql://app:{VALUE}@db/queue"
    assert "Qk9E" not in redact(dump) and VALUE not in redact(dump)


@pytest.mark.parametrize(
    "form",
    [
        "api_key=['{0}', '{0}']",
        "the password is {0}",
        "sshpass -p {0} ssh node",
        "<password>{0}</password>",
        '"auth": "{0}=="',
        "('HF_TOKEN', '{0}')",
        "next=token%3D{0}",
        "client_secret => {0}",
    ],
)
def test_a_secret_is_masked_in_lists_markup_and_sentences(form):
    assert "Zq7Zq7" not in redact(form.format("Zq7" * 5))
