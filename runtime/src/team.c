#include "team.h"

#include "cpu.h"

/* The gate counts the workers inside a loop, says whether more may enter, and numbers the loops. */
static const uint64_t gate_inside = 0xffff;
static const uint64_t gate_open = 0x10000;
static const uint64_t gate_round = 0x20000;

/* A waiting thread offers its core to others after the first time, and sleeps after the second.
 * Waking costs tens of microseconds, so the second spans a model's serial steps. */
static const int64_t yield_after_ns = 20000;
static const int64_t sleep_after_ns = 1000000;

/* Enough to even out the workers, and few enough that claiming them costs nothing. */
static const int64_t chunks_per_worker = 64;

/* Takes the first or last chunk of a range, or returns -1 if it is empty. */
static int64_t claim_chunk(tc_worker *from, bool first) {
  uint64_t range = atomic_load_explicit(&from->range, memory_order_relaxed);
  for (;;) {
    uint32_t begin = (uint32_t)range;
    uint32_t end = (uint32_t)(range >> 32);
    if (begin == end)
      return -1;
    uint64_t rest = first ? range + 1 : range - ((uint64_t)1 << 32);
    if (atomic_compare_exchange_weak_explicit(&from->range, &range, rest, memory_order_relaxed,
                                              memory_order_relaxed))
      return first ? begin : end - 1;
  }
}

static void run_tasks(const tc_loop *loop, int64_t begin, int64_t end, int32_t worker) {
  char *scratch = loop->scratch + (size_t)worker * loop->scratch_stride;
  for (int64_t index = begin; index < end; ++index) {
    if (loop->cancelled && atomic_load_explicit(loop->cancelled, memory_order_relaxed))
      return;
    loop->task(loop->closure, index, scratch);
  }
}

/* Works on the current loop until no chunk is left to claim. */
static void take_part(void *argument, int32_t worker) {
  tc_team *team = argument;
  const tc_loop loop = team->loop;
  const int64_t chunk_size = team->chunk_size;
  const int32_t workers = team->loop_workers;
  if (worker >= workers)
    return;
  /* Results must not depend on which thread computes them. */
  uint64_t own_mode = tc_get_float_mode();
  if (own_mode != team->float_mode)
    tc_set_float_mode(team->float_mode);
  for (int32_t i = 0; i < workers; ++i) {
    tc_worker *from = &team->workers[(worker + i) % workers];
    for (int64_t chunk; (chunk = claim_chunk(from, i == 0)) >= 0;) {
      int64_t begin = chunk * chunk_size;
      run_tasks(&loop, begin, loop.count - begin < chunk_size ? loop.count : begin + chunk_size,
                worker);
    }
  }
  if (own_mode != team->float_mode)
    tc_set_float_mode(own_mode);
}

typedef struct spinner {
  uint32_t turns;
  int64_t start_ns;
} spinner;

/* One turn of a wait. Returns false once the wait is long enough to be worth a sleep. */
static bool spin(spinner *wait) {
  tc_cpu_relax();
  if (++wait->turns % 64 != 0)
    return true;
  int64_t now_ns = tc_now_ns();
  if (wait->start_ns == 0)
    wait->start_ns = now_ns;
  if (now_ns - wait->start_ns > yield_after_ns)
    tc_thread_yield();
  return now_ns - wait->start_ns < sleep_after_ns;
}

/* In a virtual machine, Linux may wake a worker on its caller's CPU while another is idle, and take
 * a second to part them. */
static void leave_caller(tc_team *team) {
  int32_t cpu = tc_current_cpu();
  if (cpu >= 0 && cpu == atomic_load_explicit(&team->caller_cpu, memory_order_relaxed))
    tc_leave_cpu(cpu);
}

static void await_round_after(tc_team *team, uint64_t round) {
  spinner wait = {0, 0};
  while (atomic_load_explicit(&team->gate, memory_order_acquire) / gate_round == round) {
    if (spin(&wait))
      continue;
    /* Either the caller sees this sleeper, or the sleeper sees the caller's new round. */
    uint32_t rings = atomic_load(&team->alarm.rings);
    atomic_fetch_add(&team->sleepers, 1);
    if (atomic_load(&team->gate) / gate_round == round)
      tc_alarm_wait(&team->alarm, rings);
    leave_caller(team);
  }
}

static void begin_round(tc_team *team, uint64_t open) {
  atomic_fetch_add(&team->gate, gate_round + open);
  /* Clearing the count here means one system call for a sleeper, however slowly it wakes. */
  if (atomic_load(&team->sleepers) > 0) {
    atomic_store(&team->sleepers, 0);
    atomic_store(&team->caller_cpu, tc_current_cpu());
    tc_alarm_ring(&team->alarm);
  }
}

static void worker_main(void *argument) {
  tc_worker *self = argument;
  tc_team *team = self->team;
  leave_caller(team);
  for (;;) {
    uint64_t gate = atomic_fetch_add_explicit(&team->gate, 1, memory_order_acquire);
    if (gate & gate_open)
      take_part(team, (int32_t)(self - team->workers));
    atomic_fetch_sub_explicit(&team->gate, 1, memory_order_release);
    if (atomic_load(&team->stopping))
      return;
    await_round_after(team, gate / gate_round);
  }
}

static void forget_threads_of_parent(tc_team *team) {
  int64_t process = tc_process_id();
  if (team->owner == process)
    return;
  team->owner = process;
  team->started = 0;
  atomic_store(&team->gate, 0);
  atomic_store(&team->sleepers, 0);
}

/* If the system refuses a thread, the others do its share. */
static void start_threads(tc_team *team) {
  tc_alarm_init(&team->alarm);
  atomic_store(&team->caller_cpu, tc_current_cpu());
  for (; team->started + 1 < team->size; ++team->started) {
    tc_worker *worker = &team->workers[team->started + 1];
    worker->team = team;
    worker->thread = (tc_thread){.main = worker_main, .argument = worker};
    if (!tc_thread_start(&worker->thread))
      break;
  }
}

static void run_on_own_threads(tc_team *team) {
  if (!team->owner_checked) {
    team->owner_checked = true;
    forget_threads_of_parent(team);
    if (team->started == 0)
      start_threads(team);
  }
  begin_round(team, gate_open);
  take_part(team, 0);
  uint64_t gate = atomic_fetch_sub_explicit(&team->gate, gate_open, memory_order_acquire);
  for (spinner wait = {0, 0}; gate & gate_inside; spin(&wait))
    gate = atomic_load_explicit(&team->gate, memory_order_acquire);
}

void tc_team_run(tc_team *team, const tc_loop *loop) {
  int32_t workers = tc_team_workers(team, loop->count);
  if (workers <= 1) {
    run_tasks(loop, 0, loop->count, 0);
    return;
  }
  int64_t chunk_size = (loop->count - 1) / (workers * chunks_per_worker) + 1;
  uint64_t chunks = (uint64_t)((loop->count - 1) / chunk_size + 1);
  uint64_t begin = 0;
  for (int32_t i = 0; i < workers; ++i) {
    uint64_t end = chunks * (uint64_t)(i + 1) / (uint64_t)workers;
    atomic_store_explicit(&team->workers[i].range, begin | end << 32, memory_order_relaxed);
    begin = end;
  }
  team->loop = *loop;
  team->chunk_size = chunk_size;
  team->loop_workers = workers;
  team->float_mode = tc_get_float_mode();
  if (team->host_parallel_for)
    team->host_parallel_for(team->executor, take_part, team, workers);
  else
    run_on_own_threads(team);
}

void tc_team_init(tc_team *team, tc_worker *workers, int32_t size, const tensorc_options *options) {
  team->size = size;
  team->workers = workers;
  team->host_parallel_for = options->parallel_for;
  team->executor = options->executor;
}

void tc_team_stop(tc_team *team) {
  if (team->started == 0)
    return;
  forget_threads_of_parent(team);
  atomic_store(&team->stopping, true);
  begin_round(team, 0);
  for (int32_t i = 1; i <= team->started; ++i)
    tc_thread_join(&team->workers[i].thread);
}
