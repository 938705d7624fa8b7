package rolloutctl

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

func TestStatesOfWaves(t *testing.T) {
	for _, tc := range []struct {
		phase v1.RolloutPhase
		soak  *metav1.MicroTime
		want  []WaveState
	}{
		{v1.RolloutProgressing, nil, []WaveState{WaveDone, WaveUpdating, WaveWaiting}},
		{v1.RolloutProgressing, &metav1.MicroTime{}, []WaveState{WaveDone, WaveSoaking, WaveWaiting}},
		{v1.RolloutPaused, nil, []WaveState{WaveDone, WavePaused, WaveWaiting}},
		{v1.RolloutHalted, nil, []WaveState{WaveDone, WaveFailed, WaveWaiting}},
		{v1.RolloutRolledBack, nil, []WaveState{WaveReverted, WaveFailed, WaveWaiting}},
		{v1.RolloutComplete, nil, []WaveState{WaveDone, WaveDone, WaveDone}},
	} {
		s := &v1.RolloutStatus{Phase: tc.phase, Wave: 2, SoakStartTime: tc.soak}
		if diff := cmp.Diff(tc.want, []WaveState{StateOfWave(s, 1), StateOfWave(s, 2), StateOfWave(s, 3)}); diff != "" {
			t.Errorf("%s: -want +got:\n%s", tc.phase, diff)
		}
	}
}
