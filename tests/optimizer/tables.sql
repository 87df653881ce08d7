-- Keys repeat, are NULL, equal their type's default, and differ in type from table to table.
CREATE TABLE p (k Int32, n Nullable(Int32), u UInt8, v Int64, s String, l LowCardinality(String))
  ENGINE = Memory
INSERT INTO p VALUES (0, NULL, 1, 2, '', 'a'), (1, 1, 0, 3, 'a', 'a'), (1, 1, 0, 3, 'a', 'a'),
  (1, NULL, 2, 0, 'b', ''), (2, 0, 2, 1, 'a', 'c'), (3, 2, 3, -1, 'c', 'b'), (5, 3, 1, 2, 'b', 'b')
CREATE TABLE q (k Int64, n Nullable(Int16), u UInt32, v Int32, s Nullable(String), l String)
  ENGINE = Memory
INSERT INTO q VALUES (1, 0, 1, 2, NULL, 'a'), (1, 2, 3, 4, 'a', 'b'), (2, NULL, 0, 0, '', 'b'),
  (2, 2, 2, 2, 'b', ''), (4, NULL, 1, 3, NULL, 'd'), (0, 1, 4, 1, 'a', 'a')
CREATE TABLE r (k Int32, n Nullable(Int32), u UInt16, v Int64, s String,
  l LowCardinality(Nullable(String))) ENGINE = Memory
INSERT INTO r VALUES (1, 3, 0, 2, 'a', NULL), (2, NULL, 1, 5, 'b', 'a'), (3, 1, 1, 0, 'd', ''),
  (-1, 0, 2, 3, '', 'b')
CREATE TABLE void (k Int32, n Nullable(Int32), u UInt8, v Int64, s String, l String) ENGINE = Memory
