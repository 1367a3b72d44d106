# shellcheck shell=sh
# Workloads beside, or in place of, the packages' own test suites.

#: coreutils
for sum in b2sum cksum md5sum sha1sum sha224sum sha256sum sha384sum sha512sum sum base32 base64; do t $sum binary; done
for program in arch hostid logname nproc pinky tty uname users who whoami id groups printenv sync true false; do t $program; done
t factor 1 97 600851475143 18446744073709551615 170141183460469231731687303715884105727 999999999999999999999999999999
t numfmt --to=iec --format=%8.2f 1 1023 1048576 123456789012
t printf '%a %e %g %5.2f %x %q %b\n' 0.1 1e300 1e-5 2.675 255 "it's" '\101'
t seq -w -1.5 0.25 1.5
t od -A x -t x1z -t f8 -t fL -t d2 binary
t date -d '2020-02-29 12:00 +3 years last friday' '+%c %j %U %V %s %N'
t sort -k3,3g -k2,2r -k4n table
t ptx -A -w 60 short
t pr -2 -l 30 -D x text
t fmt -w 50 text
t dir -l --time-style=iso text table
t vdir -S text table
t expr length abc \* 123456789012345678901234567890
t [ 3 -lt 4 -a -f text ]
t link text linked
t unlink linked
t chcon
t runcon -u

#: gzip
for level in 1 2 3 4 5 6 7 8 9; do cat text binary | gzip -n -$level >$level.gz; t cksum $level.gz; t gzip -dc $level.gz; done
t gzip --rsyncable -c text
touch -r text ./*.gz; t gzip -lv 1.gz 9.gz
head -c 5000 9.gz >cut.gz; t gzip -t cut.gz

#: bzip2
for level in 1 5 9; do cat text binary text text text text | bzip2 -vv -$level >$level.bz2; t cksum $level.bz2; t bzcat $level.bz2; done
yes abab | head -c 300000 >repeats; t bzip2 -kvvvv repeats; t bunzip2 -sc repeats.bz2
head -c 5000 9.bz2 >cut.bz2; t bzip2 -t cut.bz2
t bzip2recover 1.bz2; t cksum rec*

#: lua5.4
t lua5.4 -v
lua5.4 /tmp/workloads/language.lua
t luac5.4 -s -o compiled /tmp/workloads/language.lua; t cksum compiled; t lua5.4 compiled
luac5.4 -l -l -p /tmp/workloads/language.lua | sed 's/0x[0-9a-f]*//g' | cksum
echo 'return 1 +' | t lua5.4 -
printf '1 + 1\nx = {\n2}\nx[1]\nerror("stop")\n' | t lua5.4 -i

#: sqlite3 libsqlite3-0 : sqlite3 libsqlite3.so*
sqlite3 file.db </tmp/workloads/queries.sql
t cksum file.db
t sqlite3 file.db .dump
t sqlite3 -json file.db 'select * from item order by 3 desc limit 5'
t sqlite3 -box file.db 'pragma integrity_check' .schema .tables .dbinfo .sha3sum
