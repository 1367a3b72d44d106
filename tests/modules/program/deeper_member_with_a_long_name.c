int deeper(int x) { return x ^ 5; }
int beside_deeper(int x) { return x ^ 6; }
