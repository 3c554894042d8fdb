import pytest

# Prints the status of a request to loopback, and the cookie that it sets.
FETCH = """python3 - {arguments} <<'EOF'
import http.client, sys
port, path, cookie, body = [*sys.argv[1:], "", ""][:4]
link = http.client.HTTPConnection("127.0.0.1", int(port))
headers = dict([("Cookie", cookie), ("Content-Type", "application/x-www-form-urlencoded")])
link.request("POST" if body else "GET", path, body or None, headers)
answer = link.getresponse()
print(answer.status, (answer.getheader("Set-Cookie") or "").partition(";")[0])
EOF"""
PORTS = {"jupyterlab": 8888, "code-server": 8080}


def fetch(node, arguments):
    return node.run(FETCH.format(arguments=arguments)).split()


def token(node, tool):
    return node.run(f"cat ~/.config/gpuready/{tool}-token")


def apply(node, **variables):
    only = {"driver": "none", "cuda": "none", "bazel": "none", "frameworks": "none", "verify": "never"}
    return node.gpuready("apply", workstation="all", **only, **variables)


def test_jupyterlab_asks_for_its_token(node):
    assert fetch(node, "8888 /api/contents")[0] == "403"
    assert fetch(node, f"8888 /api/contents?token={token(node, 'jupyterlab')}")[0] == "200"


def test_code_server_asks_for_its_token(node):
    assert fetch(node, "8080 /") == ["302"]
    assert fetch(node, "8080 /login '' password=wrong") == ["200"]
    _, cookie = fetch(node, f"8080 /login '' password={token(node, 'code-server')}")
    assert fetch(node, f"8080 '/?folder=/home/lab' '{cookie}'")[0] == "200"


@pytest.mark.parametrize("tool", PORTS)
def test_tool_listens_on_loopback_alone_as_the_user(node, tool):
    listening = node.run("""awk '$4 == "0A" { print $2 }' /proc/net/tcp*""").split()
    assert [each for each in listening if each.endswith(f":{PORTS[tool]:04X}")] == [f"0100007F:{PORTS[tool]:04X}"]
    assert node.run(f"stat -c %U /proc/$(systemctl show -P MainPID gpuready-{tool})") == "lab"


@pytest.mark.parametrize("tool", PORTS)
def test_token_is_in_no_log_and_no_process_list(node, tool):
    secret = token(node, tool)
    assert len(secret) == 48
    assert node.run(f"stat -c %a ~/.config/gpuready/{tool}-token") == "600"
    assert secret not in node.sudo(f"journalctl -u gpuready-{tool}; cat /proc/[0-9]*/cmdline | tr '\\0' ' '")


def test_stopped_tool_comes_back_and_the_other_is_not_restarted(node):
    process = "systemctl show -P MainPID gpuready-code-server"
    before, secret = node.run(process), token(node, "jupyterlab")
    node.run("mkdir -p ~/.jupyter; echo 'c.IdentityProvider.token = \"\"' > ~/.jupyter/jupyter_lab_config.py")
    node.sudo("systemctl disable --now gpuready-jupyterlab")
    assert apply(node).status == 0
    assert (node.run(process), token(node, "jupyterlab")) == (before, secret)
    assert fetch(node, "8888 /api/contents")[0] == "403"


def test_user_that_does_not_exist_changes_nothing(node):
    assert apply(node, workstation_user="nobody-here").status == 1
    assert node.run("systemctl show -P User gpuready-jupyterlab") == "lab"
