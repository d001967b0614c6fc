package legacy

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"nsq/nsqd/internal/broker"
)

func TestImportOfOddFiles(t *testing.T) {
	const data, meta = "t.diskqueue.000003.dat", "t.diskqueue.meta.dat"
	sized := func(length uint32) string { return string(binary.BigEndian.AppendUint32(nil, length)) + records(2)[4:] }
	for name, c := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"a meta file of noise":  {map[string]string{meta: "noise", data: records(1, 2)}, []string{"m1", "m2"}},
		"a meta file cut short": {map[string]string{meta: "1\n3,32\n", data: records(1, 2)}, []string{"m1", "m2"}},
		"a negative offset":     {map[string]string{meta: "1\n3,-1\n3,64\n", data: records(1, 2)}, []string{"m1", "m2"}},
		"a length below 26": {
			map[string]string{data: records(1) + sized(25) + records(3), "t.diskqueue.000004.dat": records(4)}, []string{"m1", "m4"},
		},
		"a negative length": {map[string]string{data: records(1) + sized(1<<31) + records(3)}, []string{"m1"}},
		"ephemeral queues": {map[string]string{
			data:                                 records(1),
			"t:e#ephemeral.diskqueue.000000.dat": records(2),
			"e#ephemeral.diskqueue.000000.dat":   records(3),
			"e#ephemeral:c.diskqueue.000000.dat": records(4),
		}, []string{"m1"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["nsqd.dat"] = `{"topics":[{"name":"t"}]}`
			disk := oldDisk(t, 0, c.files)
			b, err := Open(config(disk.Start()))
			must(t, err)
			if names := b.Names(); len(names) != 1 || names["t"] != nil {
				t.Errorf("imported %v", names)
			}
			topic, err := b.FindTopic("t")
			must(t, err)
			page, err := topic.List(broker.Query{Limit: 100})
			must(t, err)
			must(t, b.Close())
			var got []string
			for _, m := range page.Messages {
				got = append(got, string(m.Body))
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
			after := contents(t, disk)
			for file, content := range c.files {
				if strings.Contains(file, "#") && after[file] != content {
					t.Errorf("%s was not left alone", file)
				}
			}
		})
	}
}
