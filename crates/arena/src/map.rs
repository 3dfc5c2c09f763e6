//! The one map. `x` runs right and `y` down; an angle is in degrees from `x` towards `y`.

/// A place, or a step from one place to another.
pub type Point = [f32; 2];

/// The map's width and height.
pub const SIZE: Point = [1_600.0, 1_200.0];
/// The radius of a player.
pub const PLAYER_RADIUS: f32 = 16.0;

/// The radar's sectors along each side of the map.
const SECTORS: u8 = 8;

/// A solid rectangle.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Wall {
    /// Its top left corner.
    pub min: Point,
    /// Its bottom right corner.
    pub max: Point,
}

/// The walls within the map.
pub const WALLS: &[Wall] = &[
    Wall { min: [250.0, 250.0], max: [550.0, 290.0] },
    Wall { min: [1_050.0, 250.0], max: [1_350.0, 290.0] },
    Wall { min: [250.0, 910.0], max: [550.0, 950.0] },
    Wall { min: [1_050.0, 910.0], max: [1_350.0, 950.0] },
    Wall { min: [740.0, 540.0], max: [860.0, 660.0] },
    Wall { min: [380.0, 500.0], max: [420.0, 700.0] },
    Wall { min: [1_180.0, 500.0], max: [1_220.0, 700.0] },
];

/// Whether something of this radius can be at `point`.
pub(crate) fn is_free(point: Point, radius: f32) -> bool {
    let within = |min: Point, max: Point, margin: f32| {
        (0..2).all(|axis| point[axis] > min[axis] - margin && point[axis] < max[axis] + margin)
    };
    within([0.0; 2], SIZE, -radius) && !WALLS.iter().any(|wall| within(wall.min, wall.max, radius))
}

/// Where a player gets to by `step`, sliding along what is in the way.
pub(crate) fn slide(mut position: Point, step: Point) -> Point {
    for axis in 0..2 {
        let mut moved = position;
        moved[axis] += step[axis];
        // Rounding to the wire's steps must not leave a player inside a wall.
        if is_free(moved, PLAYER_RADIUS + 0.5) {
            position = moved;
        }
    }
    position
}

pub(crate) fn free_place(random: &mut fastrand::Rng) -> Point {
    loop {
        let place = SIZE.map(|size| (random.f32() * size).round());
        if is_free(place, 2.0 * PLAYER_RADIUS) {
            return place;
        }
    }
}

/// How far a ray gets before a wall or the map's edge.
pub(crate) fn reach(from: Point, direction: Point) -> f32 {
    let crossing = |min: Point, max: Point| {
        (0..2).fold((f32::MIN, f32::MAX), |(enters, leaves), axis| {
            let [a, b] = [min, max].map(|side| (side[axis] - from[axis]) / direction[axis]);
            (enters.max(a.min(b)), leaves.min(a.max(b)))
        })
    };
    let hits = WALLS.iter().map(|wall| crossing(wall.min, wall.max));
    let hits = hits.filter(|&(enters, leaves)| enters >= 0.0 && enters <= leaves);
    hits.fold(crossing([0.0; 2], SIZE).1, |nearest, (enters, _)| nearest.min(enters))
}

/// How far along a ray a player at `target` is, if the ray touches them.
pub(crate) fn along_ray(from: Point, direction: Point, target: Point) -> Option<f32> {
    let [x, y] = [target[0] - from[0], target[1] - from[1]];
    let (along, across) =
        (x * direction[0] + y * direction[1], x * direction[1] - y * direction[0]);
    (along > 0.0 && across.abs() <= PLAYER_RADIUS).then_some(along)
}

pub(crate) fn advance(from: Point, direction: Point, distance: f32) -> Point {
    [from[0] + direction[0] * distance, from[1] + direction[1] * distance]
}

/// The radar's sector for a place, from 0 to 63, row by row.
pub(crate) fn sector(place: Point) -> u8 {
    let along =
        |axis: usize| ((place[axis] / SIZE[axis] * f32::from(SECTORS)) as u8).min(SECTORS - 1);
    along(1) * SECTORS + along(0)
}

/// The middle of a [`sector`].
pub(crate) fn sector_centre(sector: u8) -> Point {
    let cell = [sector % SECTORS, sector / SECTORS];
    [0, 1].map(|axis| (f32::from(cell[axis]) + 0.5) * SIZE[axis] / f32::from(SECTORS))
}

/// The step of length 1 at an angle in degrees.
pub fn direction(degrees: f32) -> Point {
    let (sine, cosine) = degrees.to_radians().sin_cos();
    [cosine, sine]
}

/// The angle at which `to` lies from `from`, in degrees from −180 to 180.
pub fn bearing(from: Point, to: Point) -> f32 {
    (to[1] - from[1]).atan2(to[0] - from[0]).to_degrees()
}

/// How far apart two places are.
pub(crate) fn distance(one: Point, other: Point) -> f32 {
    ((one[0] - other[0]).powi(2) + (one[1] - other[1]).powi(2)).sqrt()
}
