-- A cluster's tables in format 1. Every later Kernway must open them, so this never changes.
CREATE SCHEMA kernway;
CREATE TABLE kernway.format (version bigint NOT NULL);
CREATE TABLE kernway.clusters (name text PRIMARY KEY, shards bigint NOT NULL);
CREATE TABLE kernway.shards (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  cluster text NOT NULL REFERENCES kernway.clusters ON DELETE CASCADE, shard bigint NOT NULL,
  epoch bigint NOT NULL DEFAULT 0, owner text NOT NULL DEFAULT '', endpoint text NOT NULL DEFAULT '',
  lock bigint NOT NULL DEFAULT 0, commits bigint NOT NULL DEFAULT 0, clock bigint NOT NULL DEFAULT 0,
  UNIQUE (cluster, shard)) WITH (fillfactor = 20);
CREATE TABLE kernway.producers (shard bigint REFERENCES kernway.shards ON DELETE CASCADE, name bytea,
  number bigint NOT NULL, PRIMARY KEY (shard, name)) WITH (fillfactor = 50);
CREATE TABLE kernway.types (number bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  shard bigint NOT NULL REFERENCES kernway.shards ON DELETE CASCADE, name bytea NOT NULL,
  grain_count bigint NOT NULL, layout bytea NOT NULL, UNIQUE (shard, name)) WITH (fillfactor = 50);
CREATE TABLE kernway.pages (type bigint REFERENCES kernway.types ON DELETE CASCADE, series bigint, bound bytea,
  records bytea NOT NULL, PRIMARY KEY (type, series, bound)) WITH (fillfactor = 50, toast_tuple_target = 8160);
CREATE TABLE kernway.messages (type bigint REFERENCES kernway.types ON DELETE CASCADE, place bigint,
  records bytea NOT NULL, PRIMARY KEY (type, place));
CREATE TABLE kernway.attachments (type bigint REFERENCES kernway.types ON DELETE CASCADE, key bytea, number bigint,
  start bigint, bytes bytea NOT NULL, PRIMARY KEY (type, key, number, start));
CREATE TABLE kernway.chunks (type bigint REFERENCES kernway.types ON DELETE CASCADE, channel bigint, first bigint,
  count bigint NOT NULL, stamp bigint NOT NULL, records bytea NOT NULL, PRIMARY KEY (type, channel, first));
CREATE TABLE kernway.channels (type bigint REFERENCES kernway.types ON DELETE CASCADE, channel bigint,
  trimmed bigint NOT NULL, PRIMARY KEY (type, channel)) WITH (fillfactor = 50);
ALTER TABLE kernway.pages ALTER records SET STORAGE EXTERNAL;
ALTER TABLE kernway.messages ALTER records SET STORAGE EXTERNAL;
ALTER TABLE kernway.attachments ALTER bytes SET STORAGE EXTERNAL;
ALTER TABLE kernway.chunks ALTER records SET STORAGE EXTERNAL;

INSERT INTO kernway.format VALUES (1);
INSERT INTO kernway.clusters VALUES ('plant', 3);
INSERT INTO kernway.shards (cluster, shard, epoch, commits, clock) VALUES ('plant', 1, 3, 20, -2);
INSERT INTO kernway.producers VALUES (1, 'source', -3);
INSERT INTO kernway.types (shard, name, grain_count, layout) VALUES (1, 'tally', 2, 'layout 1
key uint 8
state struct 8 { field "count" 0 uint 4 { } field "sum" 4 uint 4 { } }
message "stored::Add" struct 4 { field "amount" 0 uint 4 { } }
message "stored::Reset" struct 1 { }
end'), (1, 'rich', 1, 'layout 1
key text 16
state struct 32 { field "flag" 0 bool 1 { } field "mode" 1 int 1 { value "off" 18446744073709551615 value "on" 1 } field "small" 2 half 2 { } field "tallies" 4 array 16 { field "" 0 struct 8 { field "count" 0 uint 4 { } field "sum" 4 uint 4 { } } } field "either" 20 bytes 4 { } field "level" 24 float 8 { } }
message "stored::Add" struct 4 { field "amount" 0 uint 4 { } }
message "stored::Reset" struct 1 { }
end');
INSERT INTO kernway.pages VALUES
  (1, 0, '\x0000000000000100', '\x05000000000000000900000005000000'),
  (1, 0, '\xffffffffffffffff', '\xffffffffffffffff0700000008000000'),
  (2, 0, '\xffffffffffffffffffffffffffffffff',
    '\x70756d7000000000000000000000000001ff003c0100000002000000030000000400000005000000000000000000f83f'),
  (2, 1, '\x00000000706d75700000000000000000', '\x70756d7000000000000000000000000000401e18240a06000c00000000000000');
INSERT INTO kernway.messages VALUES
  (1, 0, '\x00000000040000004d0000000000000005000000000000000b00000000000000'),
  (1, 1, '\x01000080030000004e000000000000000000000000000000');
INSERT INTO kernway.attachments VALUES (2, 'pump', 4, 0, '\x0a0b0c');
INSERT INTO kernway.channels VALUES (1, 2, 6);
INSERT INTO kernway.chunks VALUES
  (1, 2, 7, 2, 81, '\x0000000004000000500000000000000009000000000000000d00000000000000010000800300000051000000000000000000000000000000'),
  (1, 2147483647, 1, 1, 79, '\x03000000050000004f0000000000000005000000000000000e000000000000000f00000000000000');
