-- The players who had the worst time: by missed inputs, then loss, then round trip.
-- Shares and round trips are means over a player's connections, each weighing as much as it lasted.
SELECT
    name AS player,
    region,
    COUNT(*) AS connections,
    SUM(duration_s) / 60 AS minutes,
    SUM(inputs_missed_percent * duration_s)
        / SUM(CASE WHEN inputs_missed_percent IS NOT NULL THEN duration_s END) AS missed_inputs_percent,
    SUM(down_loss_percent * duration_s)
        / SUM(CASE WHEN down_loss_percent IS NOT NULL THEN duration_s END) AS down_loss_percent,
    SUM(up_loss_percent * duration_s)
        / SUM(CASE WHEN up_loss_percent IS NOT NULL THEN duration_s END) AS up_loss_percent,
    SUM(rtt_p95_ms * duration_s)
        / SUM(CASE WHEN rtt_p95_ms IS NOT NULL THEN duration_s END) AS rtt_p95_ms
FROM connections
WHERE duration_s >= 1
GROUP BY name, region
ORDER BY 5 DESC NULLS LAST, 6 DESC NULLS LAST, 8 DESC NULLS LAST, 1, 2 NULLS LAST
LIMIT 100
