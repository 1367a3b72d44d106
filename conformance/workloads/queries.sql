-- Uses each part of SQLite: storage, the planner, functions, transactions and the built-in extensions.
pragma foreign_keys = on;
create table kind(name text primary key collate nocase, total real default 0) without rowid;
create table item(id integer primary key, kind text references kind on delete cascade, price real check (price >= 0),
                  change int, twice as (change * 2));
create table raw(a, b, c, d);
.import --csv table.csv raw
insert into kind(name) select distinct b from raw;
create trigger add_up after insert on item begin update kind set total = total + new.price where name = new.kind; end;
insert into item select * from raw;
with recursive n(i) as (values (201) union all select i + 1 from n where i < 5000)
insert into item select i, 'abc', i * 7919 % 1000 / 8.0, i * i % 211 - 100 from n;
create index by_kind on item(kind, price desc);
create index gains on item(abs(change)) where change > 0;
analyze;
select * from kind;
select kind, count(*), sum(change), avg(price), min(price), max(twice), total(price), count(distinct change) from item group by 1;
select id, rank() over w, sum(price) over (w rows between 2 preceding and 1 following), lag(change) over w, ntile(3) over w,
       cume_dist() over w from item where id < 40 window w as (partition by kind order by change, id);
select a.id, b.id from item a left join item b on a.change = b.id and b.price > 5 where a.id between 10 and 40;
select count(*) from kind full join raw on name = b and d > 10;
select change from item where id < 50 intersect select id from item except select 7 union select -1 order by 1 desc;
select group_concat(id) from item i where exists (select 1 from raw where a + 0 = i.change) and id in (select id * 97 from item);
explain query plan select * from item join kind on name = kind where price > 3 or change = 4 order by price;
explain select kind, max(price) from item where kind like 'a%' group by kind having count(*) > 2;
select 9223372036854775807 + 1, -7 / 2, -7 % 3, 1 << 63, 1e308 * 10, 0.1 + 0.2, cast('12.5e1x' as real), cast(1e19 as int), 5 / 0;
select round(2.675, 2), abs(-0.0), pow(2, 0.5), ln(10), sin(1), ceil(-1.5), mod(7.5, 2), sign(-3), 3 = 3.0, '3' < 4;
select printf('%5d|%-6s|%.10f|%e|%g|%x|%,d|%q|%!.20g', 42, 'ab', 1 / 3.0, 1234.5, 1e-7, 255, 1234567, 'it''s', 0.1);
select upper('abc'), substr('häßlich', 2, 3), instr('hello', 'l'), replace('aXbX', 'X', '--'), trim('  a '), hex('é'),
       quote(x'00ff'), unicode('€'), char(72, 8364), 'abc' glob 'a[a-c]?', 'ABC' like 'a_c', soundex('Robert'), typeof(1e0);
select date('2020-02-29', '+1 year'), datetime(1e9, 'unixepoch', 'start of month', 'weekday 3'), julianday('2000-01-01 06:00'),
       strftime('%j %W %s %f', '1999-12-31 23:59:59.5');
select fullkey, type, atom from json_tree(cast(readfile('data.json') as text));
select json_patch('{"a":1,"b":[2]}', '{"a":null,"c":3.5}'), json_set('[1]', '$[#]', 'x'), json_group_array(name) from kind;
begin;
update item set price = price * 1.5 where change % 3 = 0;
savepoint inner;
delete from kind where name = 'abc';
select count(*) from item;
rollback to inner;
insert into item values (1, 'abc', 1, 1) on conflict do update set change = excluded.change + 1000 returning *;
commit;
insert into item values (1, 'abc', 1, 1);
insert into item values (null, 'none', 1, 1);
insert into item values (null, 'abc', -1, 1);
select from where;
select abs(-9223372036854775808);
create view cheap as select id, price from item where price < 1;
alter table item rename column price to cost;
alter table raw add column e default 5;
alter table raw drop column a;
select count(*), (select sql from sqlite_schema where name = 'cheap') from cheap;
create virtual table five using fts5(line, tokenize = porter);
create virtual table four using fts4(line);
insert into five select value from json_each('[' || replace(json_quote(cast(readfile('text') as text)), '\n', '","') || ']');
insert into four select * from five;
select rowid, round(bm25(five), 6), highlight(five, 0, '[', ']') from five('copy* AND (work OR program)') order by rank limit 8;
select snippet(four), offsets(four) from four where four match 'free NEAR/3 software' limit 8;
create virtual table boxes using rtree(id, x0, x1, y0, y1);
insert into boxes select id, cost, cost + 2, change, change + 5 from item where id < 1500;
select count(*), sum(x0), rtreecheck('boxes') from boxes where x0 > 10 and x1 < 60 and y1 < 0;
create table big(data);
insert into big select zeroblob(20000) || id from item limit 20;
delete from big where rowid % 2;
pragma journal_mode = wal;
delete from item where id % 5 = 0;
pragma wal_checkpoint;
pragma journal_mode = delete;
vacuum;
reindex;
pragma integrity_check;
select name, count(*) from dbstat group by 1;
