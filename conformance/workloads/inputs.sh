# shellcheck shell=sh
# Runs before each workload, and makes the files that it reads.
cp /usr/share/common-licenses/GPL-3 text
head -n 60 text >short
sed -e 's/software/program/; /^$/d; 20,25d' short >edited
cp /usr/include/stdio.h header.h
head -c 30000 /usr/bin/dash >binary
awk 'BEGIN { for (i = 1; i <= 200; i++) printf "%d\t%s\t%.3f\t%d\n", i, substr("abcdefgh", i * 7 % 5 + 1, 3), i * i % 97 / 7, i * 37 % 101 - 50 }' >table
tr '\t' , <table >table.csv
cat >code.c <<'END'
#include <stdio.h>
#define SQUARE(x) ((x) * (x))
/* A point in the plane. */
struct point { int x, y; };
static int distance(struct point *p) { return SQUARE(p->x) + SQUARE(p->y); }
#ifdef EXTRA
int extra(int n) { return n ? n * extra(n - 1) : 1; }
#else
int other(char **v) { while (*v) puts(*v++); return 0; }
#endif
int main(int argc, char **argv) {
  struct point p = {argc, 2};
  for (int i = 0; i < 3; i++) { switch (i) { case 0: printf("zero %d\n", distance(&p)); break; default: other(argv); } }
  if (argc > 1) return 1; else { return 0; } // done
}
END
cat >page.html <<'END'
<html><head><title>A page</title></head><body><h1 id="top">Heading &amp; more</h1>
<p class="first">Some <b>bold</b> and <i>slanted</i> text, with a <a href="other.html">link</a>.</p>
<ul><li>one</li><li>two</li></ul><table><tr><td>1</td><td>2</td></tr></table></body></html>
END
printf '# Title\n\nSome *light* and **heavy** text, a [link](other.html) and &amp; <b>tag</b>.\n\n- one\n- two\n  1. inner\n\n> quoted\n\n    code\n\n| a | b |\n|---|---|\n| 1 | 2 |\n' >notes.md
printf '{"name":"caf\\u00e9","list":[1,2.5,-3e10,true,null],"nested":{"a":{"b":[{"c":"d"}]}}}\n' >data.json
touch -d '2001-02-03 04:05:06' ./*
# Shows a command, a digest of all its output, the start of it, and its status.
t() {
    echo "\$ $*"
    timeout 30 "$@" >/tmp/out 2>/tmp/err
    echo "status $? $(/usr/bin/cksum </tmp/out)"
    /usr/bin/head -c 1500 /tmp/out /tmp/err
}
