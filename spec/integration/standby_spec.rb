# frozen_string_literal: true

RSpec.describe "what began before a client's recording", :aggregate_failures, :any_jit, :listening, :programs,
               :tmpdir do
  include ReportCommands

  let(:program) { start_puppet("require 'pf2c'; require '#{Programs::ROOT}/spec/fixtures/scheduler'") }

  def run_lines(source) = program.ask("def park(&) = wait_until_asleep(Thread.new(&)); #{source.tr("\n", ";")}")

  # The program runs nothing meanwhile, unless the block tells it to.
  def record(path = "profile.msgpack")
    ListeningPrograms::Connection.open(program.pid) do |client|
      client.start(options(time_mode: :wall))
      sleep 0.05
      chunks = client.read
      yield if block_given?
      File.binwrite(path, chunks + client.finish)
    end
  end

  def stacks_in(*flags) = Programs::Stacks.parse(shown_by("report", "--format", "collapsed", *flags, "profile.msgpack"))

  it "has the outermost mark and a request in each recording, unfinished and then whole" do
    run_lines(<<~RUBY)
      require "pf2c/listen"
      $gate = Queue.new
      def hang = $gate.pop
      app = Pf2c::Middleware.new(->(_env) { [200, {}, Enumerator.new { hang }] })
      Pf2c.mark(:over) { app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/over" })[2].close }
      park { app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/reports/7" })[2].each { 1 } }
      park { Pf2c.label(job: "a") { Pf2c.mark(:outer, rows: 1) { Pf2c.mark(:inner) { sleep } } } }
      GC.compact
      sleep 0.1
    RUBY
    record("first.msgpack")
    record { program.ask("$gate << 1; sleep 0.01 until Thread.list.size == 2") }

    open = /unfinished=true, whole_us=\d{6,}\z/
    expect(Timeline.of_file("first.msgpack").data).to match("GET /reports/*" => open, "outer" => open)
    expect(Timeline.of_file.data(job: "a")).to match("outer" => /\Arows=1, #{open}/)
    expect(Timeline.of_file.data(route: "/reports/*")).to match("GET /reports/*" => /\Astatus=200, whole_us=\d{6,}\z/)
    expect(stacks_in("--label", "route=/reports/*").ms("hang")).to be > 40
  end

  it "has fibers that wait throughout, each in its own unit, from before it listened too", :layout do
    run_lines(<<~RUBY)
      def old = sleep(600)
      def young = ($young = true; sleep 600)
      def plain = Fiber.new { Pf2c.mark(:plain) { sleep } }.resume
      gate, $young = Queue.new, false
      def tasks = Fiber.schedule { Pf2c.label(age: "old") { old } } && sleep(0.001)
      park { Scheduler.run { tasks; Fiber.blocking { gate.pop }; Pf2c.mark(:young) { young } } }
      sleep 0.01 until gate.num_waiting == 1
      require "pf2c/listen"
      gate << 1
      sleep 0.01 until $young
      wait_until_asleep(Thread.list.last)
      park { plain }
    RUBY
    record

    expect(stacks_in("--label", "age=old").ms("old")).to be > 40
    in_units = stacks_in("--slower-than", "1ms")
    expect(%w[young plain old].map { in_units.ms(_1) }).to match [be > 40, be > 40, 0]
  end

  it "has no fiber that was abandoned, nor its unit", :layout do
    left = run_lines(<<~RUBY)
      require "pf2c/listen"
      park { Scheduler.run(:resume) { 200.times { Fiber.schedule { Pf2c.mark(:lost) { sleep } } }; sleep 600 } }
      2.times { GC.start }
      ObjectSpace.each_object(Fiber).count
    RUBY
    record

    expect(left).to be < 20 # a stale word on a stack may keep a few
    expect(Timeline.of_file.names.size).to be <= left
  end

  it "has no thread that ended while the threads were being listed" do
    left = run_lines(<<~RUBY)
      Thread.singleton_class.prepend(Module.new { def list = super + Array.new(20) { new { nil }.join } })
      require "pf2c/listen"
      2.times { GC.start }
      ObjectSpace.each_object(Thread).count
    RUBY
    expect(left).to be < 10
  end

  it "has no thread that the system refused to start", :linux do
    skip "Ruby 3.3 itself then hangs" if RUBY_VERSION.start_with?("3.3.")
    starved = start_puppet(env: { "RUBY_THREAD_MACHINE_STACK_SIZE" => (2**30).to_s })
    starved.ask('Process.setrlimit(:AS, (File.read("/proc/self/status")[/VmSize:\s*(\d+)/, 1].to_i << 10) + (2**29))')
    expect(starved.ask("20.times.count { !(Thread.new { sleep } rescue nil) }")).to eq 20
    expect(starved.ask("2.times { GC.start }; ObjectSpace.each_object(Thread).count")).to be < 10
  end

  it "charges a wait for a pool to the holder of its connection" do
    run_lines(<<~RUBY)
      require "pf2c/listen"
      $LOAD_PATH.concat(#{Gem::Specification.find_by_name("connection_pool").full_require_paths})
      require "connection_pool"
      pool = ConnectionPool.new(size: 1, timeout: 600) { Object.new }
      $gate = Queue.new
      def hog = $gate.pop
      park { pool.with { hog } }
      park { pool.with { 1 } }
      1
    RUBY
    record
    expect(stacks_in("--metric", "lock-delay")).to have_attributes(ms: be > 40, frames: include(/\bhog\z/))

    record { program.ask("$gate << 1; sleep 0.01 until Thread.list.size == 1") }
    expect(Timeline.of_file.names).to eq ["pool checkout"]
  end
end
