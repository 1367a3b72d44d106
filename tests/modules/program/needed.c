int deeper(int x);
int from_archive(int x) { return deeper(x) + 100; }
