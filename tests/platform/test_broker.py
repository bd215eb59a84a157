"""The task queue that needs no server."""

from concurrent.futures import ThreadPoolExecutor

from kombu import Connection

from queuewarden.broker import Transport


def test_reader_that_races_the_writer_gets_every_message_whole_and_in_order(tmp_path):
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(tmp_path))
    options = {**folders, "polling_interval": 0}
    numbers = list(range(500))
    with (
        Connection(transport=Transport, transport_options=options) as writer,
        Connection(transport=Transport, transport_options=options) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        outbox, inbox = (c.SimpleQueue("tasks", no_ack=True) for c in (writer, reader))
        sent = pool.submit(lambda: [outbox.put(number) for number in numbers])
        assert [inbox.get(timeout=60).payload for _ in numbers] == numbers
        sent.result()
