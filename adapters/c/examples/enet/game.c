#include "game.h"

static struct {
    const TickscopeLabel *snapshot, *command, *player, *tick, *x, *y, *health, *buttons;
} labels;

void game_make_labels(void) {
    labels.snapshot = tickscope_label(TICKSCOPE_KIND_MESSAGE, "Snapshot", 0);
    labels.command = tickscope_label(TICKSCOPE_KIND_MESSAGE, "Command", 0);
    labels.player = tickscope_label(TICKSCOPE_KIND_ENTITY, "Player", 0);
    labels.tick = tickscope_label(TICKSCOPE_KIND_OVERHEAD, "tick", 0);
    labels.x = tickscope_label(TICKSCOPE_KIND_FIELD, "x", 0.1);
    labels.y = tickscope_label(TICKSCOPE_KIND_FIELD, "y", 0.1);
    labels.health = tickscope_label(TICKSCOPE_KIND_FIELD, "health", 0);
    labels.buttons = tickscope_label(TICKSCOPE_KIND_FIELD, "buttons", 0);
}

static void field(Stream *stream, const TickscopeLabel *label, uint32_t bits, uint32_t *value) {
    if (stream->position + bits > stream->bytes * 8) return;
    uint32_t read = 0;
    for (uint32_t bit = 0; bit < bits; bit++, stream->position++) {
        const uint32_t byte = stream->position / 8, shift = stream->position % 8;
        if (stream->out) {
            stream->out[byte] |= (uint8_t)((*value >> bit & 1) << shift);
        } else {
            read |= ((uint32_t)stream->in[byte] >> shift & 1) << bit;
        }
    }
    if (!stream->out) *value = read;
    tickscope_marks_uint(stream->marks, label, bits, *value);
}

void wire_snapshot(Stream *stream, Snapshot *snapshot) {
    tickscope_marks_open(stream->marks, labels.snapshot);
    field(stream, labels.tick, 16, &snapshot->tick);
    for (uint32_t id = 0; id < PLAYERS; id++) {
        const uint32_t start = stream->position;
        tickscope_marks_open_instance(stream->marks, labels.player, id);
        field(stream, labels.x, 12, &snapshot->players[id].x);
        field(stream, labels.y, 12, &snapshot->players[id].y);
        field(stream, labels.health, 7, &snapshot->players[id].health);
        tickscope_marks_close(stream->marks);
        tickscope_marks_category(
            stream->marks, id ? TICKSCOPE_CATEGORY_OTHER_PLAYERS : TICKSCOPE_CATEGORY_LOCAL_PLAYER,
            stream->position - start);
    }
    tickscope_marks_close(stream->marks);
}

void wire_command(Stream *stream, Command *command) {
    tickscope_marks_open(stream->marks, labels.command);
    field(stream, labels.tick, 16, &command->tick);
    field(stream, labels.buttons, 4, &command->buttons);
    tickscope_marks_close(stream->marks);
}
