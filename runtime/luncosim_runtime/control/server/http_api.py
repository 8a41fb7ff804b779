"""The command table over HTTP, in LunCoSim's envelope. It shares the event loop with the ticks."""

import asyncio
import logging
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from itertools import count
from types import NoneType
from typing import Any, TypeVar
from weakref import WeakSet

import msgspec
from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from luncosim_core.client import MAX_REQUEST_BYTES, Request, Response
from luncosim_core.commands import CommandError, RunRhai, reply_type
from luncosim_core.diagnostics import InputError, error
from luncosim_core.json_files import decode_json
from luncosim_core.registry import token_path
from luncosim_runtime.control.handlers import TABLE
from luncosim_runtime.control.server.access import ADDRESS, admit, grant
from luncosim_runtime.control.server.event_stream import EventStream, StreamFilter
from luncosim_runtime.control.session import Session

MOST_STREAMS = 32
MOST_CONNECTIONS = 128
_MOST_SUBSCRIPTIONS = 64
_STALLED_S = 30.0
_PARTING_S = 0.5
_ACCEPTED = {"accepted": True}

Shape = TypeVar("Shape")


class Envelope(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    type: str = "ExecuteCommand"
    command: str = ""
    params: dict[str, Any] | None = None
    filter: StreamFilter | None = None
    id: Any = None


class WebServer:
    def __init__(self, session: Session, port: int, respond: Callable[[Request], Awaitable[Response]]) -> None:
        """Raises InputError if the port cannot be had."""
        try:
            self._socket = socket.create_server((ADDRESS, port))
        except (OSError, OverflowError) as problem:
            code = getattr(problem, "errno", None)
            reason = os.strerror(code).lower() if code else "there is no such port"
            message = f"cannot serve HTTP on port {port}: {reason}; give --api another port, or 0 for any free one"
            raise InputError(error("bad-port", message)) from None
        self._session, self._respond = session, respond
        self._access = grant(session.identity, self._socket.getsockname()[1])
        self._health = {"status": "ok", "version": version("luncosim-tui")}
        self._subscriptions: dict[str, StreamFilter] = {}
        self._numbers = count(1)
        self._admitted: WeakSet[object] = WeakSet()
        self._streaming: set[object] = set()
        self._closing = False
        app = web.Application(middlewares=[self._guard], client_max_size=MAX_REQUEST_BYTES)
        app.router.add_post("/api/commands", self._post)
        app.router.add_get("/api/commands/schema", self._schema)
        app.router.add_get("/api/health", self._get_health)
        app.router.add_get("/api/ready", partial(self._query, "GetReadiness"))
        app.router.add_get("/api/diagnostics", partial(self._query, "GetBrokenConnections"))
        app.router.add_get("/api/stream", self._stream, allow_head=False)
        self._runner = web.AppRunner(
            app,
            access_log=None,
            logger=_quiet_logger(),
            auto_decompress=False,
            handler_cancellation=True,
            shutdown_timeout=_PARTING_S,
        )

    async def open(self) -> None:
        await self._runner.setup()
        self._listener = await asyncio.get_running_loop().create_server(self._connect, sock=self._socket)

    async def close(self) -> None:
        self._closing = True
        token_path(self._session.identity).unlink(missing_ok=True)
        self._listener.close()
        await self._runner.cleanup()

    def _connect(self) -> asyncio.Protocol:
        """When there are too many, those that have shown no token go first, so they cannot lock the owner out."""
        server = self._runner.server
        assert server
        others = [each.transport for each in server.connections if each.transport]
        others.sort(key=lambda each: (each in self._streaming, each in self._admitted))
        for transport in others[: max(0, len(others) + 1 - MOST_CONNECTIONS)]:
            transport.abort()
        return server()

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        await asyncio.sleep(0)  # requests that are already buffered must not keep the ticks waiting
        try:
            admit(self._access, request.headers)
            if request.transport:
                self._admitted.add(request.transport)
            return await handler(request)
        except CommandError as problem:
            return _refusal(str(problem), problem.code)
        except web.HTTPRequestEntityTooLarge as problem:
            return _refusal(f"a body may hold at most {MAX_REQUEST_BYTES} bytes", problem.status)
        except web.HTTPException as problem:
            return _refusal(f"{problem.reason.lower()}; commands go to POST /api/commands", problem.status)

    async def _get_health(self, request: web.Request) -> web.Response:
        return _json(self._health)

    async def _schema(self, request: web.Request) -> web.Response:
        return _json(await self._call(request, "DiscoverSchema", {}))

    async def _query(self, name: str, request: web.Request) -> web.Response:
        return _json({"data": await self._call(request, name, {})})

    async def _post(self, request: web.Request) -> web.Response:
        try:
            body = decode_json(await request.read(), Envelope)
        except msgspec.ValidationError as problem:
            raise CommandError(str(problem)) from None
        except msgspec.DecodeError as problem:
            raise CommandError(f"the body is not JSON ({problem})", web.HTTPBadRequest.status_code) from None
        if body.type == "SubscribeTelemetry":
            return _json({"data": self._subscribe(body.filter or StreamFilter())})
        if body.type == "UnsubscribeTelemetry":
            self._subscription(str(body.id))
            del self._subscriptions[str(body.id)]
            return _json({"data": _ACCEPTED})
        name = body.command if body.type == "ExecuteCommand" else body.type
        data = await self._call(request, name, body.params or {})
        kind = TABLE[name][0]
        # From any other command, no data means: ask again.
        is_plain = reply_type(kind) in (None, NoneType) or kind is RunRhai
        return _json({"data": _ACCEPTED if data is None and is_plain else data})

    async def _call(self, request: web.Request, name: str, params: dict[str, Any]) -> Any:
        response = await self._respond(Request(name, params, admit(self._access, request.headers), "http"))
        if response.error_code:
            raise CommandError(response.error, response.error_code)
        return response.data

    def _subscribe(self, wanted: StreamFilter) -> dict[str, object]:
        EventStream(self._session, wanted)  # a mistake is refused now, not when the stream opens
        if len(self._subscriptions) >= _MOST_SUBSCRIPTIONS:
            raise CommandError(f"there are {_MOST_SUBSCRIPTIONS} subscriptions; end one", CommandError.TOO_MANY)
        number = next(self._numbers)
        self._subscriptions[str(number)] = wanted
        return {"id": number, "stream": f"/api/stream?id={number}"}

    def _subscription(self, number: str) -> StreamFilter:
        if number not in self._subscriptions:
            raise CommandError("there is no such subscription; use SubscribeTelemetry", CommandError.UNKNOWN_ENTITY)
        return self._subscriptions[number]

    async def _stream(self, request: web.Request) -> web.StreamResponse:
        number = request.query.get("id")
        wanted = _filter_of(request) if number is None else self._subscription(number)
        seen = _convert(request.headers.get("Last-Event-ID", 0), int, "Last-Event-ID")
        stream = EventStream(self._session, wanted, max(0, seen))
        if len(self._streaming) >= MOST_STREAMS:
            raise CommandError(f"{MOST_STREAMS} streams are open; close one", CommandError.TOO_MANY)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-store"})
        transport = request.transport
        self._streaming.add(transport)
        try:
            with suppress(ConnectionError):
                await response.prepare(request)
                await self._pump(stream, response, lambda: number is None or number in self._subscriptions)
        except TimeoutError:
            if transport:
                transport.abort()
        finally:
            self._streaming.discard(transport)
        return response

    async def _pump(self, stream: EventStream, response: web.StreamResponse, is_wanted: Callable[[], bool]) -> None:
        await response.write(stream.opening())
        while is_wanted():
            text, wait_s = stream.take(asyncio.get_running_loop().time())
            is_last = self._closing and wait_s > 0
            if text:
                async with asyncio.timeout(_STALLED_S):
                    await response.write(text)
            if is_last:
                return
            await asyncio.sleep(wait_s)


def _quiet_logger() -> logging.Logger:
    """aiohttp quotes a malformed request when it logs one, and that may hold a token."""
    logger = logging.getLogger(__name__)
    logger.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))
    return logger


def _filter_of(request: web.Request) -> StreamFilter:
    query = request.query
    fields = {key: query.getall(key) if key in ("ports", "names") else query[key] for key in set(query)}
    return _convert(fields, StreamFilter, "the query")


def _convert(given: object, shape: type[Shape], what: str) -> Shape:
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as problem:
        raise CommandError(f"{what}: {problem}") from None


def _refusal(message: str, code: int) -> web.Response:
    response = _json({"error": message, "error_code": code}, code)
    if code == CommandError.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _json(data: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(data), status=status, content_type="application/json")
