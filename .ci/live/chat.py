"""A game on the `websockets` library that knows nothing of tickscope: 30 messages a second each way.

usage: chat.py server|client PORT MESSAGES

The client fails unless every message comes whole and in order. It prints the least round trip, in ms.
"""
import asyncio
import sys
import time

import websockets

TICK_S = 1 / 30
role, port, messages = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])


def state(number):
    return bytes([number % 256]) * (60 + number * 7 % 64)


async def send_each_tick(socket, message):
    for number in range(messages):
        await socket.send(message(number))
        await asyncio.sleep(TICK_S)


async def server():
    over = asyncio.Event()

    async def play(socket, *_):
        sending = asyncio.create_task(send_each_tick(socket, state))
        async for _ in socket:
            pass
        await sending
        over.set()

    async with websockets.serve(play, "127.0.0.1", port, compression=None):
        print("listening", flush=True)
        await over.wait()


async def client():
    async with websockets.connect(f"ws://127.0.0.1:{port}", compression=None) as socket:
        sending = asyncio.create_task(send_each_tick(socket, lambda number: f"input {number}"))
        for number in range(messages):
            assert await socket.recv() == state(number), f"message {number} differs"
        await sending
        round_trips = []
        for _ in range(3):
            began = time.monotonic()
            await (await socket.ping())
            round_trips.append(time.monotonic() - began)
        print(int(min(round_trips) * 1000))


asyncio.run({"server": server, "client": client}[role]())
