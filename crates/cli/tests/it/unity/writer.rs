//! Writes dumps as each release of Unity's package does: a list of messages, with nothing between.

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Release {
    V1_3,
    V1_4,
    V1_5,
    V1_13,
}

pub const RELEASES: [Release; 4] = [Release::V1_3, Release::V1_4, Release::V1_5, Release::V1_13];

/// The time of day of a tick, at 60 a second from just before the year ends.
fn time(tick: u32) -> String {
    match 59_000 + tick * 50 / 3 {
        millis @ ..60_000 => format!("2024-12-31 23:59:59.{:03}", millis % 1000),
        millis => format!("2025-01-01 00:00:{:02}.{:03}", millis / 1000 - 60, millis % 1000),
    }
}

/// A block of 26 bytes with the inputs of `newest` and the three ticks before it.
pub fn received_commands(newest: u32, arrival: u32) -> Vec<String> {
    let late = |tick| if tick < arrival { " Late!" } else { "" };
    let margin = i64::from(newest) - i64::from(arrival);
    let mut messages = vec![
        format!(
            "[CRS][ShipInput:77] Received command packet from Entity(623:9) on GhostInst[type:??|\
             id:191,st:56] targeting tick {newest}:\n\t| arrivalTick: {arrival}\n\t| margin: {margin}"
        ),
        format!("\t[b]=[{newest}|InputBufferData<>[→1|↑0] 🎮]{}", late(newest)),
    ];
    let older = |age| format!("\t[{age}]=[{}|?ICD?] (cb:0){}", newest - age, late(newest - age));
    messages.extend((1..4).map(older));
    messages.push("\t---\n\t208 bits [26 bytes]\n".to_owned());
    messages
}

/// A ghost with `bits` in its transform and 5 in its health.
fn ghost(id: u32, bits: u32, unit: char, extra: u32) -> String {
    format!(
        "\t\t\tGID:{id} SpawnTick:3 ChangeMask:101 Unity.Transforms.LocalTransform:Position.x,\
         Position.y ({bits}{unit}) CONT Health: (5{unit}) Total ({}{unit})\n",
        bits + 5 + extra
    )
}

/// A snapshot of 40 bytes: two ships of 35 bits and a rock of 15. One more rock did not fit, and a
/// chunk of walls was taken back.
pub fn sent_snapshot(release: Release, tick: u32) -> Vec<String> {
    let (time, id, is_early) = (time(tick), tick % 256, release < Release::V1_5);
    let ghost = |id, bits| ghost(id, bits, if release == Release::V1_13 { 'b' } else { 'B' }, 0);
    let chunk = |name| match is_early {
        true => {
            format!("\tGhostType:{name} RelevantGhostCount:2\n\t\t[Chunk] B0:1 B1:1 B2:1 Count:2\n")
        }
        false => format!(
            "\n\t[SerializeChunk:9] {name}, Count:2, RelevantGhostCount:2\n\t\t B0:1 B1:1 B2:1\n"
        ),
    };
    let header = "Protocol:1 LocalTime:5 ReturnTime:4 CommandAge:-512";
    let stamp =
        if release == Release::V1_13 { format!("[Fr{tick}][{time}][ST:{tick}]") } else { time };
    let mut messages = vec![match release {
        Release::V1_3 => format!(
            "Adding chunk TypeID:0 Priority:1\n\n\n[{stamp}] {header} Tick: {tick}, SSId: {id}\n"
        ),
        Release::V1_4 => {
            format!("\n\n[{stamp}] {header} ServerTick:{tick} [SSId:{id}]\n Total: 6\n")
        }
        _ => format!(
            "\n███ [GSS:SJ][{stamp}] Connection 0 on ServerTick:{tick}, NetworkId[1]\n\n\t[SendEntities] \
             {header}\n{}{}Send attempt 0 failed, retrying!\n\n\t[SendEntities] {header}\n",
            chunk("Ship(0)"),
            ghost(1, 30)
        ),
    }];
    messages.extend([chunk("Ship(0)"), ghost(1, 30), ghost(2, 30), chunk("Wall(2)"), ghost(7, 0)]);
    messages.push(match is_early {
        true => "Skip last chunk, static optimization".to_owned(),
        false => "\n\t[9] Ok | +0 | pc:1/3/3 | Undid write of static as allowed to, saving 9b!\n"
            .to_owned(),
    });
    messages.extend([chunk("Rock (1)(1)"), ghost(3, 10), ghost(4, 900)]);
    messages.push(match is_early {
        true => "Despawn: 0 Update:3 40B\n\n".to_owned(),
        false => format!(
            "\n\t\t\tFilled packet writer, undoing write of ent:1!\n\n\t\t\tGID:5 -- Irrelevant!\n\
             █ >> 40B on ServerTick:{tick} SSId:{id} | TotalDespawns:0 TotalUpdates:3 via NumChunks:2\n\n"
        ),
    });
    messages
}

/// A snapshot with a ship of 37 bits, of which 2 are in no component, and one that is unchanged.
pub fn received_snapshot(release: Release, tick: u32) -> Vec<String> {
    let (time, id, predicted) = (time(tick), tick % 256, tick + 5);
    let head = match release {
        Release::V1_3 => format!("[{time}][PredictedTick:{predicted}] ServerTick:{tick}\n"),
        Release::V1_4 => {
            format!("[{time}][PredictedTick:{predicted}] ServerTick:{tick} [SSId:{id}]\n")
        }
        Release::V1_5 => format!(
            "█ [{time}][PredictedTick:{predicted}][GRS-RSJ] SnapshotTick:{tick} SSId:{id}\n"
        ),
        Release::V1_13 => {
            format!("█ [Fr9][{time}][ST:{predicted}][GRS-RSJ] SnapshotTick:{tick} SSId:{id}\n")
        }
    };
    let (counts, name) = match release < Release::V1_5 {
        true => (" Total: 2 Despawn: 0 Update:2", "Ship(0)"),
        false => ("\t TotalGhostCount:2 Despawns:0 Updates:2", "Ship(0/3)"),
    };
    let chunk =
        format!("{counts}\n\t GhostType:{name} RelevantGhostCount:2\n\t\tB0:1 B1:1 B2:1 Count:2\n");
    vec![head, chunk, ghost(1, 30, 'B', 2), "\t\t\tGID:2 ChangeMask:0\n".to_owned()]
}

/// What the client says of a snapshot as it arrives.
pub fn arrival(release: Release, tick: u32, verdict: &str) -> Option<String> {
    match release {
        Release::V1_3 => None,
        Release::V1_4 if verdict.starts_with("Accepted") => None,
        Release::V1_4 => Some(format!("[SSId:{}] {verdict}", tick % 256)),
        _ => Some(format!("[SSId:{}, ST:{tick}] {verdict}", tick % 256)),
    }
}
