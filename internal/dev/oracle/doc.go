// Package oracle holds the tests that compare allot's Fair and Capacity dialects with Hadoop's real schedulers.
// docs/internals/hadoop.md has the method and the results.
//
// Hadoop's answers are recorded in testdata, so the tests need no Java. With "-args -hadoop" they also run the program
// in hadoop-oracle, and with "-args -record" they record the answers to cases that have changed.
package oracle
