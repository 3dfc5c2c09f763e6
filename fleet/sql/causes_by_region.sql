-- What makes players lag in each region, and the share of its connections that each cause hit.
-- A finding with no connection, such as a server's hitch, hit every connection of its recording.
WITH players AS (
    SELECT recording, connection, region, COUNT(*) OVER (PARTITION BY region) AS in_region
    FROM connections
),
hit AS (
    SELECT DISTINCT p.region, p.in_region, f.cause, p.recording, p.connection
    FROM findings AS f
    JOIN players AS p
        ON p.recording = f.recording AND (f.connection IS NULL OR f.connection = p.connection)
    WHERE f.severity = 'problem'
)
SELECT region, cause, COUNT(*) AS connections, 100e0 * COUNT(*) / MAX(in_region) AS percent
FROM hit
GROUP BY region, cause
ORDER BY region NULLS LAST, 3 DESC, cause
