package rough

import "testing"

func TestAmountIsExactForWhatPeopleRequest(t *testing.T) {
	for _, c := range []struct {
		resource string
		amount   float64
		want     string
	}{
		{"cpu", 0, "0"}, {"cpu", 0.001, "0.001"}, {"cpu", 0.25, "0.25"}, {"cpu", 0.1 + 0.2, "0.3"}, {"cpu", 100, "100"},
		{"cpu@spot", 31.95, "31.95"}, {"cpu", 127.625, "127.6"},
		{"cpu", 1.024, "1.024"}, {"cpu", 69.334, "69.3"},
		{"cpu", 10.0 / 3, "3.3"}, {"cpu", 1.0 / 3, "0.33"}, {"cpu", 1.0 / 30, "0.033"}, {"cpu", 1e-5, "<0.001"},
		{"memory", 1280 << 20, "1.25Gi"}, {"memory", 100e6, "95.4Mi"}, {"memory", 512, "512"},
		{"nvidia.com/gpu", 0.125, "0.125"}, {"nvidia.com/gpu", 8.0 / 7, "1.14"},
	} {
		if got := Amount(c.resource, c.amount); got != c.want {
			t.Errorf("%v %s is shown as %s, not %s", c.amount, c.resource, got, c.want)
		}
	}
}

func TestMeanIsRoundedEvenIfItCouldBeARequest(t *testing.T) {
	for amount, want := range map[float64]string{60.308: "60.3", 1.135: "1.1", 0.25: "0.25"} {
		if got := Mean("cpu", amount); got != want {
			t.Errorf("%v is shown as %s, not %s", amount, got, want)
		}
	}
}
