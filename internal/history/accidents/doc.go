// Package accidents tests a clone's history against kills, damaged files and full disks. It has only tests.
package accidents
