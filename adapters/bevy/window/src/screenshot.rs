use std::time::Duration;

use bevy::prelude::*;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured, save_to_disk};
use bevy::time::common_conditions::once_after_real_delay;

/// Time for the graph to fill, also after a slow start.
const DELAY: Duration = Duration::from_secs(15);

pub fn take_and_exit(app: &mut App, path: String) {
    let exit = |_: On<ScreenshotCaptured>, mut exits: MessageWriter<AppExit>| {
        exits.write(AppExit::Success);
    };
    let take = move |mut commands: Commands| {
        let save = save_to_disk(path.clone());
        commands.spawn(Screenshot::primary_window()).observe(save).observe(exit);
    };
    app.add_systems(Update, take.run_if(once_after_real_delay(DELAY)));
}
