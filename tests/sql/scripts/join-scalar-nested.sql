CREATE TABLE asks (
  id INT, item INT, price INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'data/asks.csv', 'format' = 'csv', 'csv.null-literal' = '');
CREATE TABLE bids (
  id INT, item BIGINT, price INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '2' SECOND
) WITH ('connector' = 'filesystem', 'path' = 'data/bids.csv', 'format' = 'csv', 'csv.null-literal' = '');

SELECT 1 AS part, id, (SELECT n + 1 FROM (SELECT COUNT(*) AS n FROM bids b WHERE b.item = a.item)) AS n FROM asks a
UNION ALL
SELECT 2 AS part, id, (SELECT COALESCE(m, -1) FROM (SELECT MAX(price) AS m FROM bids b WHERE b.item = a.item)) FROM asks a
UNION ALL
SELECT 3 AS part, id, (SELECT COUNT(*) FROM bids b WHERE b.item = a.item HAVING COUNT(*) < 100) FROM asks a
UNION ALL
SELECT 4 AS part, id, 0 FROM asks a WHERE price - price IN (SELECT COUNT(*) FROM bids b WHERE b.item = a.item)
UNION ALL
SELECT 5 AS part, id, (SELECT DISTINCT COUNT(*) FROM bids b WHERE b.item = a.item) FROM asks a;
