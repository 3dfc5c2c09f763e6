// The least that a game records: one connection, and one packet with its fields.

#include <stdio.h>
#include <tickscope.h>

int main(void) {
    TickscopeBuilder *builder = tickscope_builder_new();
    tickscope_builder_capture(builder, "hello.tickscope");
    TickscopeScope *scope = tickscope_builder_start(builder);
    if (!scope) fprintf(stderr, "not recording: %s\n", tickscope_last_error());

    // Made once, and kept.
    TickscopeRecorder *recorder = tickscope_recorder_new(scope);
    TickscopeMarks *marks = tickscope_marks_new();
    const TickscopeLabel *player = tickscope_label(TICKSCOPE_KIND_ENTITY, "Player", 0);
    const TickscopeLabel *health = tickscope_label(TICKSCOPE_KIND_FIELD, "health", 0);
    TickscopeConnection *alice = tickscope_connection_new(
        scope, tickscope_scope_now(scope),
        &TICKSCOPE_STRUCT(TickscopeConnectionInfo, .role = TICKSCOPE_ROLE_SERVER, .name = "alice",
                          .sequence_bits = 16));

    // For each packet.
    tickscope_marks_start(marks, alice);
    tickscope_marks_open_instance(marks, player, 12);
    tickscope_marks_uint(marks, health, 7, 100);
    tickscope_marks_close(marks);
    TickscopePacket packet = TICKSCOPE_STRUCT(TickscopePacket, .bytes = 3, .sequence = 41,
                                              .flags = TICKSCOPE_PACKET_FLAG_SEQUENCE);
    tickscope_record_sent(recorder, tickscope_scope_now(scope), alice, &packet, marks);

    tickscope_connection_free(alice);
    tickscope_marks_free(marks);
    tickscope_recorder_free(recorder);
    return tickscope_scope_finish(scope) == TICKSCOPE_STATUS_OK ? 0 : 1;
}
