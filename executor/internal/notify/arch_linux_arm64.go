package notify

// canRestart is false because this kernel keeps an interrupted call's result where no tracer can change it.
const canRestart = false

func restart(int, []uint32) {}
