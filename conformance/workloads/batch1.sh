# shellcheck shell=sh disable=SC2016
# Thirty programs, each first tried when its batch was written.

#: ed
printf '1,5p\ng/free/s//FREE/gp\n$-3,$n\n2,4m10\n7t0\n1,3j\nu\n/licen[sc]e/\n.=\n1,9l\nw out\nq\n' | t ed short; t cksum out
printf 'H\n99999p\nz\ns/(/x/\nQ\n' | t ed -E short

#: bc
echo 'scale=200; 4*a(1); e(1); l(2); s(1); sqrt(2); obase=16; 2^200; define f(n){if(n<2)return 1;return n*f(n-1)}; obase=10; f(50); 1/0' | t bc -l
echo 'for(i=0;i<20;i++){a[i]=i^i%97; print a[i]," "}; ibase=2; 101101; x=(' | t bc

#: dc
t dc -e '50k 2vp 2 100^p 16o p 10o [d1-d1<F*]sF 30lFxp 7 3~f 5 3 11|p [text]P 10P 1 0/'

#: sed
t sed -E 's/([a-z]+) ([a-z]+)/\U\2 \L\1/2; /^$/d; 5,9{h;G}; y/abc/xyz/' text
t sed -n '$=; /GNU/{N;l;p}; 0~50F' text; t sed ':a;N;$!ba;s/\n/,/g' short
cp short copy; t sed -i.old '2i\inserted' copy; t cksum copy copy.old; t sed 's/[/x/' short; t sed --debug 2q short

#: grep
t grep -nE '\b(free|open)[a-z]* (soft|hard)ware' text; t grep -ciwF -e the -e of text; t grep -obP '(?<=GNU )\w+' text
t grep -A2 -B1 --color=always 'warrant.' text; t grep -r -l include .; t grep '\(.\)\1.*\1\1' text; t grep 'a\{1' text; t grep -a ELF binary

#: diffutils
for form in -u -c -e -n -y -iwB --minimal -DNAME; do t diff $form short edited; done
t cmp -l short edited; t diff3 -m short edited text; t sdiff -s short edited; t diff -u text header.h

#: patch
diff -u short edited >u; diff -c short edited >c; diff short edited >n
for kind in u c n; do cp short copy; t patch --verbose copy $kind; t cksum copy; t patch -R copy $kind; done
cp text copy; sed -i '3,8d' copy; t patch -F3 copy u; t patch -f --merge header.h u; t cksum header.h

#: m4
printf 'define(`f'"'"',`ifelse($1,0,1,`eval($1*f(decr($1)))'"'"')'"'"')f(10)\nsubstr(abcdef,2,3) translit(hello,a-z,A-Z) patsubst(a b c,\\w,<\\&>) format(%%5.2f %%s,3.14159,x)\ndivert(1)later\ndivert(0)len(text) eval(2**10,16) dumpdef(`f'"'"')include(short)' >in
t m4 in; t m4 -daeq -tf in; t m4 -F frozen in; echo 'f(5)' | t m4 -R frozen

#: mawk
t mawk '{ s[$2] += $3; n[$2]++ } END { for (k in s) printf "%s %.3f %5d %e\n", k, s[k] / n[k], n[k], sqrt(s[k]) }' table
t mawk 'function r(s) { return s ? r(substr(s, 2)) substr(s, 1, 1) : "" } /GNU|free/ { gsub(/[aeiou]+/, "<&>"); print NR, toupper(r($1)), split($0, a), index($0, "e") }' text
t mawk -W dump 'BEGIN { while (i++ < 3) print i % 2 }'; t mawk '{ print ( }'

#: cpio
for form in bin odc newc crc tar ustar; do printf 'text\nbinary\ntable\n' | cpio -o -H $form --reproducible -R 0:0 >a.$form; t cpio -itvn -F a.$form; done
mkdir out; cd out || exit; t cpio -idmv -F ../a.crc; t cksum text binary; t cpio -i -F ../text

#: xxd
for form in -b -p -i -e -u -g1 -c7 -E -a '-s100 -l50'; do t sh -c "xxd $form binary"; done
xxd binary >dump; t xxd -r dump

#: tree
mkdir -p a/b/c d; cp text a; cp table a/b/c; ln -s ../text d/link; touch -h -d 2001-01-01 a a/b a/b/c a/text a/b/c/table d d/link
for form in -a -psD -J -X -dL1 -fi -rv -Q '-H.' '-P*t*' --dirsfirst -C; do t tree "$form" a d; done

#: jq libjq1 : jq libjq.so*
t jq '.list | map(tostring), (.[0:3] | add), sort' data.json; t jq -c '[paths], to_entries, (.name | explode, @base64, ascii_upcase)' data.json
t jq -Rn '[inputs | split("\t") | {k: .[1], v: (.[2] | tonumber)}] | group_by(.k) | map({(.[0].k): (map(.v) | add)}) | add' table
t jq -n 'def f: if . < 2 then 1 else . * (. - 1 | f) end; [range(20) | f], ("abc" | test("B"; "i")), try error("x") catch .'; t jq '.[' data.json

#: lz4 liblz4-1 : lz4 liblz4.so*
for level in -1 -3 -9 -12 --fast=5 -BD -B4 -l; do lz4 -qf $level text t.lz4; t cksum t.lz4; t lz4 -dc t.lz4; done
lz4 -q --content-size -BX binary b.lz4; t lz4 --list b.lz4; head -c 999 b.lz4 | t lz4 -dc

#: figlet : figlet-figlet
for font in standard slant big banner script mini ivrit; do t figlet-figlet -d /tmp/package/usr/share/figlet -f $font -w 60 -c 'Round trip, 123!'; done

#: indent
for style in -gnu -kr -orig -linux '-l40' -nut; do t indent $style -st code.c; done; t indent -st header.h

#: cflow
t cflow code.c; t cflow -r -T -n code.c; t cflow --format=posix -i _sx -A code.c; t cflow -x header.h code.c; t cflow -f dot code.c

#: units
u() { t units -f /tmp/package/usr/share/units/definitions.units "$@"; }
u '10 miles' km; u 'tempF(98.6)' tempC; u -v '2 kg m/s^2' lbf; u '1 year' 'day;hr;min'; u 'sqrt(acre)' ft; u kg m; u -t 'c / 440 Hz'

#: datamash
t datamash -s -g2 count 1 sum 3 mean 3 median 4 sstdev 3 q1 3 pskew 3 jarque 4 mode 4 <table
t datamash transpose <table; t datamash -s crosstab 2,4 <table; t datamash md5 2 round 3 base64 2 <table; t datamash sum 2 <table

#: dos2unix
t unix2dos -n text dos; t dos2unix -i dos text binary; t dos2unix -n dos back; t cksum dos back
iconv -t UTF-16 short >wide; t dos2unix -v -n wide narrow; t unix2dos -c mac -n short mac; t dos2unix -437 -f -n binary b; t cksum mac b

#: cmark
for form in html xml man latex commonmark; do t cmark --smart --sourcepos -t $form notes.md; t cmark --width 40 -t $form text; done

#: unifdef
t unifdef -DEXTRA code.c; t unifdef -UEXTRA -b code.c; t unifdef -s header.h; t unifdef -k -D__USE_GNU=1 -U__cplusplus -n header.h; t unifdef -d -DEXTRA code.c

#: wdiff
for form in -s -3 -1 -n -l -i; do t wdiff $form short edited; done

#: ncompress
for bits in 10 12 16; do compress -c -b$bits text >t.Z; t cksum t.Z; t compress -dc t.Z; done; t compress -v binary; t compress -dc text

#: lzop
for level in 1 3 7 9; do lzop -$level -c text >t.lzo; t cksum t.lzo; t lzop -dc t.lzo; done; t lzop -l t.lzo; t lzop --info t.lzo; t lzop -t text

#: par
for form in 40 50j 30fl 60gqr 45d 35t 'w50h' 20c; do t par $form <text; done; t par 3 <text

#: byacc
printf '%%token N\n%%left 43\n%%%%\ne: e "+" e { $$ = $1 + $3; } | e "*" e | "(" l ")" | N | error ;\nl: | l e ;\n' | sed '2d' | tr '"' "'" >g.y
t byacc -dvg g.y; t cat y.output y.tab.h y.dot y.tab.c; t byacc short

#: original-awk
t original-awk '{ s[$2] += $3 } END { for (k in s) printf "%s %.3f %c %5s\n", k, s[k], 65 + length(k), exp(1) }' table
t original-awk 'function r(s) { return s ? r(substr(s, 2)) substr(s, 1, 1) : "" } /GNU|fre+/ { sub(/[aeiou]+/, "<&>"); print NR, toupper(r($1)), match($0, /s.*e/), RLENGTH }' text; t original-awk '{ ( }'

#: dash
t dash -c 'f() { [ $1 -lt 2 ] && echo 1 || echo $(($1 * $(f $(($1 - 1))))); }; f 12; x=a/b/c.d; echo ${x##*/} ${x%.*} ${#x} t*; trap "echo end" EXIT; case $x in a/*) printf "%5s|%x|%.2f\n" a 255 2.5;; esac; cat <<END | (read -r a b; echo $b)
one $x
END
set -x; type f cd; nothing; :'; t dash -c 'if'; t dash -c 'echo $((1 / 0))'

#: qrencode libqrencode4 : qrencode libqrencode.so*
for form in ASCII UTF8 SVG EPS XPM; do t qrencode -t $form -l H -o - 'Round trip 0123456789 ABC'; done; t qrencode -8 -t PNG -o - -r short -v 30; t qrencode -M -v 3 -t ASCII 12345
