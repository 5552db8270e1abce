package sim

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/allot-scheduler/allot/internal/host/sim/scenario"
	"github.com/allot-scheduler/allot/internal/resource"
)

// recordedApp is an app as a real ResourceManager has listed it. It is read without the code under test.
type recordedApp struct {
	ID, Name, User, Queue                           string
	Priority                                        int32
	StartedTime, LaunchTime, ElapsedTime            float64
	ResourceSecondsMap, PreemptedResourceSecondsMap struct {
		Entry []struct {
			Key   string
			Value float64
		}
	}
}

// work returns the amount × seconds of a resource that preemption has not lost.
func (a recordedApp) work(yarnName string) (seconds float64) {
	for _, entry := range a.ResourceSecondsMap.Entry {
		if entry.Key == yarnName {
			seconds += entry.Value
		}
	}
	for _, entry := range a.PreemptedResourceSecondsMap.Entry {
		if entry.Key == yarnName {
			seconds -= entry.Value
		}
	}
	return seconds
}

// wait returns for how many seconds the app has waited for its master.
func (a recordedApp) wait() float64 { return max(a.LaunchTime-a.StartedTime, 0) / 1000 }

func readJSON(t *testing.T, path string, into any) {
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// forEachRecording gives a test the scenario of a recording, and the apps that have run in it, by ID.
func forEachRecording(t *testing.T, test func(*testing.T, string, *scenario.Scenario, map[string]recordedApp)) {
	for _, scheduler := range []string{"fair", "capacity"} {
		t.Run(scheduler, func(t *testing.T) {
			directory := filepath.Join("testdata/replay", scheduler)
			var answer struct{ Apps struct{ App []recordedApp } }
			readJSON(t, filepath.Join(directory, "apps-190.json"), &answer)
			apps := map[string]recordedApp{}
			for _, app := range answer.Apps.App {
				if app.work("memory-mb") > 0 {
					apps[app.ID] = app
				}
			}
			s := read(t, filepath.Join(directory, "scenario.yaml"))
			if len(s.Jobs) != 10 || len(apps) != 10 || len(s.Nodes) != 4 {
				t.Fatalf("there are %d jobs for %d apps, and %d nodes", len(s.Jobs), len(apps), len(s.Nodes))
			}
			test(t, directory, s, apps)
		})
	}
}

func TestARecordedAppAloneKeepsItsRunTimeAndResourceSeconds(t *testing.T) {
	forEachRecording(t, func(t *testing.T, _ string, s *scenario.Scenario, apps map[string]recordedApp) {
		for _, job := range s.Jobs {
			app, alone := apps[job.Name], *s
			alone.Jobs = []*scenario.Job{job}
			result := run(t, &alone)
			got := fmt.Sprint(job.Origin.User, result.Tasks[0].Queue, job.Priority)
			if want := fmt.Sprint(app.User, app.Queue, app.Priority); got != want {
				t.Errorf("%s is %s, and was %s", app.Name, got, want)
			}
			runTime := result.End - job.Arrival.Seconds()
			if want := app.ElapsedTime/1000 - app.wait(); math.Abs(runTime-want) > 0.001 {
				t.Errorf("%s runs for %g s, and ran for %g s", app.Name, runTime, want)
			}
			use := result.Queues[0].MeanUse
			pool := func(name string) float64 { return use[name] + use[resource.InPool(name, "gpu")] }
			for yarnName, mean := range map[string]float64{
				"memory-mb": pool(resource.MemoryName) / (1 << 20), "vcores": pool(resource.CPUName),
				"yarn.io/gpu": pool(resource.GPUName),
			} {
				if got, want := mean*runTime, app.work(yarnName); math.Abs(got-want) > want/1000 {
					t.Errorf("%s has %g seconds of %s, and had %g", app.Name, got, yarnName, want)
				}
			}
		}
	})
}

func replay(t *testing.T, s *scenario.Scenario) *Result {
	result, err := Run(t.Context(), s, Options{Audit: true, Timelines: true})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// recordedTruth is what the ResourceManager's answers do not tell, for each second.
type recordedTruth struct{ UsedMB, Waiting []float64 }

// This test and the next log the figures of docs/tasks/replay-yarn-history.md.
func TestReplayedMastersWaitAsTheRecordedOnesDid(t *testing.T) {
	forEachRecording(t, func(t *testing.T, directory string, s *scenario.Scenario, apps map[string]recordedApp) {
		var worst, waits, waited float64
		for _, row := range replay(t, s).Tasks {
			waits += row.MeanWait * float64(row.Finished)
			if app := apps[row.Job]; row.Task == "master" {
				t.Logf("%s has waited for %.1f s, and waits for %.1f s", app.Name, app.wait(), row.MeanWait)
				worst = max(worst, math.Abs(row.MeanWait-app.wait()))
			}
		}
		var truth recordedTruth
		readJSON(t, filepath.Join(directory, "truth.json"), &truth)
		for _, containers := range truth.Waiting {
			waited += containers
		}
		t.Logf("all containers have waited for %.0f s, and all tasks wait for %.0f s", waited, waits)
		// One app has waited for 25 s, behind its queue's cap on running apps.
		if worst > 7 {
			t.Errorf("a master's wait is off by %.1f s", worst)
		}
	})
}

func TestReplayedUseFollowsTheRecordedUse(t *testing.T) {
	forEachRecording(t, func(t *testing.T, directory string, s *scenario.Scenario, _ map[string]recordedApp) {
		result := replay(t, s)
		var truth recordedTruth
		readJSON(t, filepath.Join(directory, "truth.json"), &truth)
		timeline := result.Queues[0].Timeline
		var used, replayed, apart float64
		for second, usedMB := range truth.UsedMB {
			replayedMB := 0.0
			for name, means := range timeline.Use {
				if resource.Plain(name) == resource.MemoryName && second < len(means) {
					replayedMB += means[second] / (1 << 20)
				}
			}
			used += usedMB
			replayed += replayedMB
			apart += math.Abs(replayedMB - usedMB)
		}
		t.Logf("memory is %.1f%% of what it was, and second by second it is off by %.1f%%; the run ends at %.1f s",
			100*replayed/used, 100*apart/used, result.End)
		if timeline.Slice != time.Second || math.Abs(replayed/used-1) > 0.06 || apart/used > 0.3 {
			t.Error("that is further off than docs/tasks/replay-yarn-history.md says")
		}
	})
}
