"""What Slack receives."""

import json
import random
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pytest
from tests.world.world import World

from snowdock.events import Event, EventType
from snowdock.localstack.services.slack import FakeSlack
from snowdock.pipeline.notifier.formatting import escape

FEEDS = "feeds: {a: {path: a/*}, b: {path: b/*, slack: {channel: '#money', successes: true}}}"


@pytest.fixture
def slack():
    with FakeSlack() as server:
        yield server


@pytest.fixture
def world(tmp_path, slack):
    return World(tmp_path, FEEDS, secrets={"slack_url": {"url": slack.url}})


@pytest.fixture
def bot():
    """chat.postMessage, which answers 200 even when it fails."""
    received = []

    class Api(BaseHTTPRequestHandler):
        def do_POST(self):
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            known = message["channel"] in ("#money", "#data")
            if known:
                received.append((self.headers["Authorization"], message["channel"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"ok": True} if known else {"ok": False, "error": "not_in_channel"}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield {"token": "xoxb-1", "channel": "#data", "api_url": f"http://127.0.0.1:{server.server_port}"}, received
        server.shutdown()


def publish(world, number=0, **fields):
    world.bus.publish([Event(**{"kind": EventType.FILE_REFUSED, "id": str(number), "feed": "a"} | fields)])


def test_a_refusal_gives_the_file_line_cause_and_command(world, slack):
    world.upload("a/<!channel> 1.csv", "id,n\n1,2\n3,4,5\n6,7\n")
    world.run()
    [text] = slack.texts
    assert "s3://landing/a/<!channel> 1.csv" in text and "line 3" in text and "max_bad_rows" in text
    assert "snowdock replay --file 'a/<!channel> 1.csv' --environment test" in text
    assert "<" not in json.dumps(slack.messages)


def test_successes_go_only_where_they_are_asked_for(world, slack):
    with FakeSlack() as money:
        world.secrets["slack_url"]["money"] = money.url
        world.upload("a/1", "id\n1\n")
        world.upload("b/1", "id\n1\n2\n")
        world.run()
        assert slack.texts == [] and ["2 rows into LND.B" in text for text in money.texts] == [True]


def test_a_bot_posts_to_each_feeds_channel_or_else_the_default(world, bot):
    world.secrets["slack_url"], received = bot
    publish(world, 1, feed="b")
    publish(world, 2)
    publish(world, 3, channel="#private")
    world.run()
    assert received == [("Bearer xoxb-1", channel) for channel in ("#money", "#data", "#data")]


def test_a_repeated_event_is_posted_once(world, slack):
    publish(world)
    publish(world)
    world.run()
    assert len(slack.messages) == 1


def test_a_thousand_failures_make_a_few_messages_with_a_count(world, slack):
    for number in range(1000):
        publish(world, number, subject=f"a/{number}")
    publish(world, "other", kind=EventType.DEADLINE_MISSED)
    world.run(minutes=6)
    assert len(slack.texts) == 5 and "997 more" in slack.texts[-1]


def test_retry_after_is_honoured(world, slack):
    slack.rate_limit_next(retry_after=40)
    publish(world)
    publish(world, 2)
    world.run(seconds=39)
    assert slack.texts == [] and len(slack.refused) == 1
    world.run(seconds=2)
    assert len(slack.texts) == 2


def test_nothing_is_lost_while_slack_is_down_and_its_url_is_never_quoted(world, slack, caplog):
    with FakeSlack() as gone:
        world.secrets["slack_url"] = {"url": gone.url}
    publish(world, message="first")
    world.run(hours=2)
    world.secrets["slack_url"] = {"url": slack.url}
    world.run(minutes=20)
    assert sum("first" in text for text in slack.texts) == 1
    assert "cannot be reached" in caplog.text and "/services/" not in caplog.text + str(world.events())


def test_refused_blocks_are_sent_again_as_text(world, slack):
    slack.fail_next(400, "invalid_blocks")
    publish(world, message="the cause")
    world.run()
    assert "blocks" not in slack.messages[0] and "the cause" in slack.texts[0]


def test_the_longest_texts_fit(world, slack):
    long = "&<" * 50_000
    publish(world, subject=long, message=long, fix=long, command=long)
    world.run()
    assert slack.refused == [] and len(slack.messages) == 1


def test_a_cut_never_splits_an_entity():
    chance = random.Random(0)
    for _ in range(500):
        text, limit = "".join(chance.choices("a;&<>", k=20)), chance.randint(2, 60)
        cut = escape(text, limit)
        assert len(cut) <= limit
        assert text.startswith(cut.rstrip("…").replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
