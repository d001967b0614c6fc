package bufpool

import "testing"

func TestCapacityFitsAndWastesLittle(t *testing.T) {
	capacities := map[int]int{}
	for size := minSize; size <= 2*maxPooled; size += 1 + size/50 {
		class, capacity := classOf(size)
		if capacity < size || capacity > size+size/4 {
			t.Fatalf("%d bytes get %d", size, capacity)
		}
		if again, _ := classOf(capacity); again != class || capacities[class] != 0 && capacities[class] != capacity {
			t.Fatalf("class %d is not that of capacity %d alone", class, capacity)
		}
		capacities[class] = capacity
	}
}

func TestGrowKeepsContents(t *testing.T) {
	var b *Buffer
	for i := range 5000 {
		b = b.Grow(1)
		b.B = append(b.B, byte(i))
	}
	for i, c := range b.B {
		if c != byte(i) {
			t.Fatalf("byte %d is %d", i, c)
		}
	}
}
