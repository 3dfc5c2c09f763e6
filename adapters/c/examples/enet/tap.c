// ENet shows a received datagram to `intercept`. It has no such callback for one that it sends, but
// it shows those to `checksum`, which adds 4 bytes to each and must be set at both ends. With a
// compressor, that callback sees a datagram before it shrinks.

#include "tap.h"

#include <stdio.h>
#include <string.h>

#include "game.h"

// ENet's callbacks carry no pointer of ours.
static Tap taps[2];
static const TickscopeLabel *header_label, *command_label;

static size_t payload_bytes(const ENetProtocol *command) {
    switch (command->header.command & ENET_PROTOCOL_COMMAND_MASK) {
    case ENET_PROTOCOL_COMMAND_SEND_RELIABLE:
        return ENET_NET_TO_HOST_16(command->sendReliable.dataLength);
    case ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE:
        return ENET_NET_TO_HOST_16(command->sendUnreliable.dataLength);
    case ENET_PROTOCOL_COMMAND_SEND_UNSEQUENCED:
        return ENET_NET_TO_HOST_16(command->sendUnsequenced.dataLength);
    case ENET_PROTOCOL_COMMAND_SEND_FRAGMENT:
    case ENET_PROTOCOL_COMMAND_SEND_UNRELIABLE_FRAGMENT:
        return ENET_NET_TO_HOST_16(command->sendFragment.dataLength);
    default:
        return 0;
    }
}

// ENet does not number its datagrams. This game sends one a tick, so the tick serves.
static void mark_message(Stream *stream, bool is_down, TickscopePacket *packet) {
    Snapshot snapshot = {0};
    Command command = {0};
    if (is_down) {
        wire_snapshot(stream, &snapshot);
    } else {
        wire_command(stream, &command);
    }
    tickscope_marks_padding(stream->marks, (uint32_t)stream->bytes * 8 - stream->position);
    packet->sequence = packet->tick = is_down ? snapshot.tick : command.tick;
    packet->flags = TICKSCOPE_PACKET_FLAG_SEQUENCE | TICKSCOPE_PACKET_FLAG_TICK;
}

static void record(Tap *tap, bool sent, const uint8_t *data, size_t bytes) {
    TickscopePacket packet =
        TICKSCOPE_STRUCT(TickscopePacket, .bytes = (uint32_t)bytes, .datagram = data);
    const bool has_time = bytes > 0 && (data[0] << 8 & ENET_PROTOCOL_HEADER_FLAG_SENT_TIME);
    size_t at = (has_time ? 4 : 2) + sizeof(enet_uint32);
    tickscope_marks_start(tap->marks, tap->connection);
    if (at <= bytes) tickscope_marks_field(tap->marks, header_label, (uint32_t)at * 8);

    while (at < bytes && (data[at] & ENET_PROTOCOL_COMMAND_MASK) < ENET_PROTOCOL_COMMAND_COUNT) {
        ENetProtocol command;
        const size_t size = enet_protocol_command_size(data[at]);
        if (size == 0 || size > bytes - at) break;
        memcpy(&command, data + at, size);
        tickscope_marks_field(tap->marks, command_label, (uint32_t)size * 8);
        at += size;
        Stream stream = {.in = data + at, .bytes = payload_bytes(&command), .marks = tap->marks};
        if (stream.bytes > bytes - at) break;
        if (stream.bytes > 0) {
            mark_message(&stream, sent == (tap->role == TICKSCOPE_ROLE_SERVER), &packet);
        }
        at += stream.bytes;
    }
    (sent ? tickscope_record_sent : tickscope_record_received)(tap->recorder, *tap->now,
                                                               tap->connection, &packet, tap->marks);
}

static int ENET_CALLBACK on_receive(ENetHost *host, ENetEvent *event) {
    (void)event;
    record(&taps[taps[1].host == host], false, host->receivedData, host->receivedDataLength);
    return 0;
}

static enet_uint32 ENET_CALLBACK on_checksum(const ENetBuffer *buffers, size_t count) {
    const enet_uint32 checksum = enet_crc32(buffers, count);
    for (Tap *tap = taps; tap < taps + 2; tap++) {
        // Only a datagram that is being sent is in the host's own buffers.
        if (!tap->host || buffers != tap->host->buffers) continue;
        uint8_t data[ENET_PROTOCOL_MAXIMUM_MTU + sizeof checksum];
        size_t bytes = 0;
        for (size_t i = 0; i < count && buffers[i].dataLength <= sizeof data - bytes; i++) {
            memcpy(data + bytes, buffers[i].data, buffers[i].dataLength);
            bytes += buffers[i].dataLength;
        }
        // The header ends in the checksum, which ENet has yet to put there.
        memcpy(data + buffers[0].dataLength - sizeof checksum, &checksum, sizeof checksum);
        record(tap, true, data, bytes);
    }
    return checksum;
}

Tap *tap_start(ENetHost *host, TickscopeRole role, const char *path, const int64_t *now) {
    header_label = tickscope_label(TICKSCOPE_KIND_OVERHEAD, "ENet header", 0);
    command_label = tickscope_label(TICKSCOPE_KIND_OVERHEAD, "ENet command", 0);
    TickscopeBuilder *builder = tickscope_builder_new();
    tickscope_builder_capture(builder, path);
    TickscopeScope *scope = tickscope_builder_start(builder);
    if (!scope) fprintf(stderr, "not recording: %s\n", tickscope_last_error());

    const TickscopeConnectionInfo info =
        TICKSCOPE_STRUCT(TickscopeConnectionInfo, .role = role, .name = "alice",
                         .carrier = TICKSCOPE_CARRIER_UDP_IPV4, .sequence_bits = 16);
    Tap *tap = &taps[role == TICKSCOPE_ROLE_SERVER];
    *tap = (Tap){.host = host,
                 .role = role,
                 .scope = scope,
                 .recorder = tickscope_recorder_new(scope),
                 .connection = tickscope_connection_new(scope, *now, &info),
                 .marks = tickscope_marks_new(),
                 .now = now};
    host->intercept = on_receive;
    host->checksum = on_checksum;
    return tap;
}

bool tap_finish(Tap *tap) {
    tap->host->intercept = NULL;
    tickscope_record_disconnect(tap->recorder, *tap->now, tap->connection, "the match is over");
    tickscope_connection_free(tap->connection);
    tickscope_marks_free(tap->marks);
    tickscope_recorder_free(tap->recorder);
    const bool written = tickscope_scope_finish(tap->scope) == TICKSCOPE_STATUS_OK;
    *tap = (Tap){0};
    return written;
}
