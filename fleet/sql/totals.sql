-- The size of the fleet's recordings. `ledger_bits` is eight times `bytes` when every table is whole.
SELECT
    (SELECT COUNT(DISTINCT recording) FROM connections) AS recordings,
    (SELECT COUNT(*) FROM connections) AS connections,
    (SELECT SUM(duration_s) / 3600 FROM connections) AS player_hours,
    (SELECT COUNT(*) FROM packets) AS packets,
    (SELECT SUM(bytes) FROM packets) AS bytes,
    (SELECT SUM(own_bits) FROM spans) AS ledger_bits,
    (SELECT SUM(down_lost) FROM connections) AS down_lost,
    (SELECT SUM(up_lost) FROM connections) AS up_lost,
    (SELECT COUNT(*) FROM inputs WHERE stage = 'missed') AS missed_inputs,
    (SELECT COUNT(*) FROM findings) AS findings
