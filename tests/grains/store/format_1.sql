-- A store of format 1. Every later Kernway must open it, so it never changes.
PRAGMA application_id = 1264011091;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE silo (epoch INTEGER, clock INTEGER);
CREATE TABLE producers (name BLOB PRIMARY KEY, number INTEGER) WITHOUT ROWID;
CREATE TABLE types (number INTEGER PRIMARY KEY, name BLOB UNIQUE, grain_count INTEGER, layout TEXT);
CREATE TABLE messages (type INTEGER, place INTEGER, key, kind INTEGER, sent INTEGER, message BLOB,
  goes_onward INTEGER, PRIMARY KEY (type, place)) WITHOUT ROWID;
CREATE TABLE timers (type INTEGER, key, kind INTEGER, due INTEGER, message BLOB,
  PRIMARY KEY (type, key, kind)) WITHOUT ROWID;
CREATE TABLE attachments (type INTEGER, key, number INTEGER, start INTEGER, bytes BLOB,
  UNIQUE (type, key, number, start));
CREATE TABLE chunks (type INTEGER, channel INTEGER, first INTEGER, count INTEGER, stamp INTEGER, records BLOB,
  UNIQUE (type, channel, first));
CREATE TABLE channels (type INTEGER, channel INTEGER, trimmed INTEGER, PRIMARY KEY (type, channel)) WITHOUT ROWID;
CREATE TABLE grains_1 (key INTEGER PRIMARY KEY, state BLOB);
CREATE TABLE grains_2 (key BLOB PRIMARY KEY, state BLOB) WITHOUT ROWID;

INSERT INTO silo VALUES (3, -2);
INSERT INTO producers VALUES (CAST('source' AS BLOB), -3);
INSERT INTO types VALUES (1, CAST('tally' AS BLOB), 2, 'layout 1
key uint 8
state struct 8 { field "count" 0 uint 4 { } field "sum" 4 uint 4 { } }
message "stored::Add" struct 4 { field "amount" 0 uint 4 { } }
message "stored::Reset" struct 1 { }
end');
INSERT INTO types VALUES (2, CAST('rich' AS BLOB), 1, 'layout 1
key text 16
state struct 32 { field "flag" 0 bool 1 { } field "mode" 1 int 1 { value "off" 18446744073709551615 value "on" 1 } field "small" 2 half 2 { } field "tallies" 4 array 16 { field "" 0 struct 8 { field "count" 0 uint 4 { } field "sum" 4 uint 4 { } } } field "either" 20 bytes 4 { } field "level" 24 float 8 { } }
message "stored::Add" struct 4 { field "amount" 0 uint 4 { } }
message "stored::Reset" struct 1 { }
end');
INSERT INTO grains_1 VALUES (-1, X'0700000008000000'), (5, X'0900000005000000');
INSERT INTO grains_2 VALUES (CAST('pump' AS BLOB), X'01ff003c0100000002000000030000000400000005000000000000000000f83f');
INSERT INTO messages VALUES (1, 0, 5, 0, 77, X'0b00000000000000', 0), (1, 1, NULL, 1, 78, X'0000000000000000', 0);
INSERT INTO timers VALUES (2, CAST('pump' AS BLOB), 0, 1700000000000000, X'0c00000000000000');
INSERT INTO attachments VALUES (2, CAST('pump' AS BLOB), 4, 0, X'0a0b0c');
INSERT INTO channels VALUES (1, 2, 6);
INSERT INTO chunks VALUES
  (1, 2, 7, 2, 81, X'0000000004000000500000000000000009000000000000000d00000000000000010000800300000051000000000000000000000000000000'),
  (1, 2147483647, 1, 1, 79, X'03000000050000004f0000000000000005000000000000000e000000000000000f00000000000000');
COMMIT;
