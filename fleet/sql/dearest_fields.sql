-- The twenty dearest fields of each build, as rates for one player.
-- Only the time of connections that were recorded with fields counts.
WITH fields AS (
    SELECT recording, connection, path, SUM(bits) AS bits, SUM(CASE WHEN begins THEN 1 ELSE 0 END) AS sent
    FROM spans
    WHERE kind = 'field'
    GROUP BY recording, connection, path
),
paths AS (
    SELECT DISTINCT path FROM fields
),
innermost AS (
    -- A field that holds others, such as a list, would count their bits again.
    SELECT above.path
    FROM paths AS above
    LEFT JOIN paths AS below ON SUBSTR(below.path, 1, LENGTH(above.path) + 1) = above.path || '/'
    WHERE below.path IS NULL
),
players AS (
    -- The empty text lets recordings with no build join too.
    SELECT recording, connection, build, COALESCE(build, '') AS build_key, duration_s
    FROM connections
    JOIN (SELECT DISTINCT recording, connection FROM fields) AS recorded USING (recording, connection)
),
builds AS (
    SELECT build_key, SUM(duration_s) AS seconds FROM players GROUP BY build_key
),
ranked AS (
    SELECT
        build,
        path,
        SUM(bits) AS bits,
        SUM(sent) AS sent,
        SUM(bits) / NULLIF(MAX(seconds), 0) AS bits_per_player_s,
        ROW_NUMBER() OVER (PARTITION BY build ORDER BY SUM(bits) DESC, path) AS place
    FROM fields
    JOIN innermost USING (path)
    JOIN players USING (recording, connection)
    JOIN builds USING (build_key)
    GROUP BY build, path
)
SELECT build, place, path, bits, sent, bits_per_player_s
FROM ranked
WHERE place <= 20
ORDER BY build NULLS LAST, place
