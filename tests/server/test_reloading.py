import threading
from pathlib import Path

from tests.harness import eventually, settled, write


def hook(body, name="flows/flow.yaml", before=""):
    return write(f"trigger: webhook\nsteps:\n{before}  - respond: {body}\n", name)


def answers(server, text, path="/flow"):
    return eventually(lambda: server.post(path).text == text)


def test_a_broken_edit_is_reported_while_the_last_good_version_serves(serve):
    hook("one")
    hook("other", "flows/other.yaml")
    server = serve("flows", "--reload")

    for broken, words in (
        ("'{{ nothing }}'", "flow.yaml:3:18: there is nothing"),
        ("[", "flow.yaml:3:"),
    ):
        hook(broken)
        eventually(lambda words=words: words in server.log)
        assert server.post().text == "one"
    write("", "flows/flow.yaml")
    hook("edited", "flows/other.yaml")
    assert answers(server, "edited", "/other")
    assert server.post().text == "one"

    hook("two")
    assert answers(server, "two")
    assert server.log.count("there is nothing") == 1


def test_prompts_called_flows_and_variables_are_followed(serve):
    write("output: inner", "flows/parts/inner.yaml")
    steps = "  - {id: a, call: parts/inner.yaml}\n  - {id: b, log: {file: text.md}}\n"
    text = write("first", "flows/text.md")
    hook("\"{{ a }} {{ b }} {{ env.WORD | default('-') }}\"", before=steps)
    server = serve("flows/flow.yaml", "--reload")
    assert server.post().text == "inner first -"

    write("second", text)
    assert answers(server, "inner second -")
    write("output: changed", "flows/parts/inner.yaml")
    assert answers(server, "changed second -")
    for word in ("new", "newer"):
        write(f"WORD={word}", "flows/.env")
        assert answers(server, f"changed second {word}")


def test_flows_come_and_go_and_cannot_take_a_path_in_use(serve):
    hook("one")
    server = serve("flows", "--reload")

    added = hook("'{{ a }}'", "flows/new.yaml", "  - {id: a, log: {file: later/text.md}}\n")
    eventually(lambda: "no such file" in server.log)
    write("there", "flows/later/text.md")
    assert answers(server, "there", "/new")
    write("trigger: {webhook: /flow}\noutput: 1", added)
    eventually(lambda: "both take" in server.log)
    assert (server.post().text, server.post("/new").text) == ("one", "there")

    added.unlink()
    assert eventually(lambda: server.post("/new").status_code == 404)


def test_a_schedule_follows_its_edit(serve):
    flow = write("trigger: {schedule: {every: 100ms}}\nsteps: [log: old]", "flows/tick.yaml")
    server = serve("flows", "--reload")
    eventually(lambda: "tick old" in server.log)

    write("trigger: {schedule: {every: 100ms}}\nsteps: [log: new]", flow)

    eventually(lambda: server.log.count("tick new") > 5)
    assert "tick old" not in server.log.split("tick new", 2)[2]


def test_no_request_is_lost_and_a_waiting_run_keeps_its_version(serve, api):
    flow = "trigger: webhook\nsteps: [{wait: 1500ms}, {http: {url: '{{ env.API }}', json: %d}}]"
    write(flow % 1, "flows/flow.yaml")
    server, done = serve("flows", "--reload"), threading.Event()
    codes = [server.post().status_code]

    def send():
        while not done.wait(0.02):
            codes.append(server.post().status_code)

    (sender := threading.Thread(target=send)).start()
    write(flow % 2, "flows/flow.yaml")
    eventually(lambda: "reloaded" in server.log)
    done.set()
    sender.join()
    codes.append(server.post().status_code)
    settled()

    assert set(codes) == {202}
    assert (len(api.written), set(api.written)) == (len(codes), {1, 2})


def test_the_connection_to_slack_is_kept(serve, workspace, setenv):
    setenv(**workspace.socket_env)
    write("trigger: slack\nsteps: [reply: one]", "flows/flow.yaml")
    server = serve("flows", "--reload")

    write("trigger: slack\nsteps: [reply: two]", "flows/flow.yaml")
    eventually(lambda: "reloaded" in server.log)
    assert workspace.sockets.wait_for_ack(workspace.sockets.push(workspace.event("Hello")))

    assert eventually(lambda: workspace.posts)[0]["text"] == "two"
    assert sum("connections.open" in request.path for request in workspace.requests) == 1


def test_the_log_format_may_come_from_the_env_file(serve):
    hook("one")
    Path("flows/.env").write_text("FLOWRUN_LOG_FORMAT=json")

    assert serve("flows").log.startswith('{"time"')


def test_a_replaced_token_does_not_live_on_in_a_broken_flow(serve):
    good = "trigger: {webhook: {verify: {token: '{{ env.HOOK_TOKEN }}'}}}\noutput: 1\n"
    flow, variables = write(good, "flows/flow.yaml"), write("HOOK_TOKEN=first-token", "flows/.env")
    server = serve("flows", "--reload")

    write(good + "oops: 1", flow)
    write("HOOK_TOKEN=second-token", variables)

    assert eventually(lambda: server.post("/flow?token=second-token").status_code == 202)
    assert server.post("/flow?token=first-token").status_code == 401
