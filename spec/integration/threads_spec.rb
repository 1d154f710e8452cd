# frozen_string_literal: true

require "pf2c/cli/cli"

RSpec.describe "pf2c threads", :listening, :programs, :tmpdir do
  let(:helpers) do
    <<~RUBY
      def named(name) = Thread.new { (Thread.current.name = name) && yield }
      def parked(name, &) = named(name, &).tap { wait_until_asleep(_1) }
      def deep(levels, &) = levels.zero? ? yield : deep(levels - 1, &)
      def take_both(first, second, gate) = first.synchronize { gate.pop && second.synchronize { nil } }
    RUBY
  end

  def program(source, env: {})
    File.write("app.rb", helpers + source)
    start_puppet('require "pf2c/listen"; load "./app.rb"', env:)
  end

  def command(*arguments)
    out = StringIO.new
    err = StringIO.new
    status = Pf2c.const_get(:CLI).run(["threads", *arguments.map(&:to_s)], out:, err:)
    Programs::Run.new(out.string.force_encoding(Encoding::UTF_8), err.string, status)
  end

  def text(puppet, *)
    command(puppet.pid, *).tap { expect(_1).to have_attributes(errors: "", status: 0) }.output
  end

  # By name, each with its group's state and the names of its frames and holders.
  def threads(puppet)
    groups = JSON.parse(text(puppet, "--json", "--no-children"), symbolize_names: true).dig(:processes, 0, :groups)
    all = groups.flat_map { |group| group[:threads].map { { **group, **_1, frames: names_in(group[:stack]) } } }
    names = all.to_h { _1.values_at(:id, :name) }
    all.to_h { [_1[:name], _1.merge(holders: names.values_at(*_1[:waits_for]))] }
  end

  def names_in(stack) = stack.map { _1[:name] }

  def once_in(puppet, name, state) = eventually { threads(puppet).then { _1 if _1.dig(name, :state) == state } }

  def deadlock(puppet) = eventually { text(puppet).then { _1 if _1.include?("Deadlock") } }

  def stuck(method)
    program("require #{NativePrograms.stuck.dump}; def hash_password = Stuck.#{method}('sign')").tap do |puppet|
      puppet.ask('parked("other") { loop { sleep 0.01 } }; 0')
      puppet.tell('named("worker") { hash_password }; sleep')
      eventually { File.exist?("sign") }
    end
  end

  def native(*names) = Programs.linux? ? names : []

  describe "on a thread in C" do
    it "names the call that spins with the GVL, and those that wait for it" do
      puppet = stuck(:spin)
      eventually { (native("stuck_spinning") - threads(puppet)["worker"][:frames]).empty? }
      seen = once_in(puppet, "other", "waiting_for_gvl")

      expect(seen["worker"]).to include(state: "running", frames: include(/hash_password/))
      expect(seen["other"]).to include(holders: ["worker"])
    end

    it "finds the Ruby frames of one that blocks signals", :layout do
      expect(threads(stuck(:spin_deaf))["worker"]).to include(state: "running", frames: include(/hash_password/))
    end

    it "names the call that spins without the GVL", :linux do
      puppet = stuck(:spin_without_gvl)
      eventually { threads(puppet)["worker"][:frames].include?("stuck_spinning") }

      expect(threads(puppet)["worker"]).to include(state: "running_without_gvl", frames: include(/hash_password/))
    end

    { doze: "asleep_with_gvl", doze_without_gvl: "blocked" }.each do |method, state|
      it "reads one that is #{state.tr("_", " ")} in a system call, and does not interrupt that", :linux do
        puppet = stuck(method)
        eventually { threads(puppet)["worker"][:frames].include?("stuck_sleeping") }

        expect(threads(puppet)["worker"]).to include(state:, frames: include(/hash_password/))
        expect(text(puppet)).to match(/^    stuck_sleeping +stuck\.so$/)
      end
    end

    it "answers during a collection that does not end, and says so", :once do
      puppet = stuck(:collect)

      expect(text(puppet)).to include("A long garbage collection", "collecting garbage", *native("stuck_spinning"))
    end
  end

  it "finds a hot loop, with the labels and the unit that it is in" do
    puppet = program(<<~RUBY, env: { "RUBY_YJIT_ENABLE" => "1" })
      def crunch = loop { spin(100_000) }
      def serve = Pf2c.label(tenant: "acme") { Pf2c.mark("GET /slow") { File.write("sign", "") && crunch } }
    RUBY
    puppet.tell("serve")
    eventually { File.exist?("sign") }
    main = eventually { threads(puppet)["main"].then { _1 if _1[:frames].any?(/crunch/) } }

    expect(main).to include(state: "running", labels: { tenant: "acme" }, unit: include(name: "GET /slow"))
    expect(main[:unit][:for_ms]).to be_positive
  end

  describe "on locks", :layout do
    it "names a deadlock of a Mutex, a Monitor and a join first" do
      puppet = program(<<~RUBY)
        require "monitor"
        mutex, monitor, gate = Mutex.new, Monitor.new, Queue.new
        first = parked("first") { take_both(mutex, monitor, gate) }
        parked("late") { mutex.lock }
        parked("second") { monitor.synchronize { gate << 1; parked("third") { first.value }.join } }
      RUBY
      lines = eventually { deadlock(puppet).lines(chomp: true).then { _1 if _1[2].include?("these 3") } }

      expect(lines[2]).to eq("Deadlock: these 3 wait for each other, and 1 more is stuck behind them")
      expect(lines[3, 3]).to contain_exactly(/first .*waiting for a Monitor .*held by second .* at \S*app.rb:4\z/,
                                             /second .*joining third/, /third .*joining first/)
    end

    it "takes no join with a timeout for part of one" do
      puppet = program(<<~RUBY)
        mutex, gate = Mutex.new, Queue.new
        waiter = parked("waiter") { gate.pop && mutex.lock }
        parked("holder") { mutex.synchronize { gate << 1; waiter.join(600) } }
      RUBY
      seen = eventually { once_in(puppet, "waiter", "waiting_for_mutex").then { _1 if _1["waiter"][:for_ms] > 50 } }

      expect(seen.transform_values { _1[:holders] }).to include("waiter" => ["holder"], "holder" => ["waiter"])
      expect(text(puppet)).not_to include("Deadlock")
    end

    it "shows suspended fibers with their labels, and a deadlock among them" do
      puppet = program(<<~RUBY)
        require "#{Programs::ROOT}/spec/fixtures/scheduler"
        one, two, gate = Mutex.new, Mutex.new, Queue.new
        parked("reactor") do
          Scheduler.run do
            Fiber.schedule { Pf2c.label(job: "a") { Pf2c.mark("import") { take_both(one, two, gate) } } }
            Fiber.schedule { take_both(two, one, gate) }
            Fiber.schedule { 2.times { gate << 1 } && sleep(600) }
          end
        end
      RUBY

      expect(deadlock(puppet)).to include("2 threads and 3 suspended fibers")
        .and match(/^  fiber \d of reactor: waiting for a Mutex .* held by fiber \d of reactor/)
        .and match(/^  in import for .*; job=a$/)
    end

    it "names those that have a pool's connections" do
      puppet = program(<<~RUBY)
        require "rubygems"
        require "connection_pool"
        pool = ConnectionPool.new(size: 2, timeout: 600) { Object.new }
        %w[a a waiter].each { |name| parked(name) { pool.with { sleep } } }
        parked("poller") { ConnectionPool::TimedStack.new.pop(timeout: 600) }
      RUBY
      seen = once_in(puppet, "poller", "blocked")

      expect(seen["waiter"]).to include(state: "waiting_for_pool", holders: %w[a a])
      expect(text(puppet)).to match(/^2 threads: .*holds up 1 other\n  a( \[\d+\])?, a.*?\n\nwaiter/m)
    end
  end

  describe "as text", :once do
    it "folds like stacks, marks the application's lines, and keeps text from the terminal" do
      puppet = program(<<~RUBY)
        require "timeout"
        Timeout.timeout(60) { nil }
        jobs = Queue.new
        200.times { |number| parked("pool\\e[2J \#{number}") { deep(100) { jobs.pop } } }
      RUBY
      brief = eventually { text(puppet).then { _1 if _1.include?("200 threads: blocked") && _1.include?("Idle") } }

      expect(brief).to include("pool\\x1B[2J ", "frames\n")
        .and match(/^  > \S*deep +app.rb:3$/).and match(/^Idle.*\n  .*timeout\.rb/)
      expect(brief.lines.size).to be < 40
      expect(text(puppet, "--full").scan(/^  > \S*deep /).size).to be > 100
    end

    it "shows the workers of a master that does not listen itself" do
      master = start_puppet('WORKER = fork { require "pf2c/listen"; File.write("sign", ""); sleep }')
      eventually { File.exist?("sign") }

      expect(command("-p", master.pid)).to have_attributes(status: 0, errors: /process #{master.pid} does not listen/,
                                                           output: /^Process #{master.ask("WORKER")}, /)
      expect(command(master.pid, "--no-children")).to have_attributes(status: 1, output: "", errors: /does not listen/)
    end

    it "refuses what is not one pid" do
      results = [[], ["puma"], [0], [1, 2], ["--pid", 1, 2]].map { command(*_1) }

      expect(results).to all(have_attributes(status: 2, errors: /\A.*pid.*\n\z/))
    end
  end

  it "shows M:N threads, and those of a Ractor", :layout do
    puppet = program(<<~RUBY, env: { "RUBY_MN_THREADS" => "1" })
      Warning[:experimental] = false
      def wait_for_mail = Ractor.receive
      def nap = sleep
      Ractor.new { wait_for_mail }
      3.times { |number| parked("napper \#{number}") { nap } }
    RUBY
    seen = eventually { threads(puppet).values.then { |all| all if all.any? { _1[:frames].any?(/wait_for_mail/) } } }

    expect(seen.count { _1[:frames].any?(/nap\z/) }).to eq(3)
    expect(seen.select { _1[:ractor] }).to contain_exactly(include(frames: include(/wait_for_mail/)))
  end

  { "alone" => "GC.start", "beside a recording" => "Pf2c.start(time_mode: :wall, interval_ms: 1)" }.each do |how, start|
    it "leaves nothing behind, #{how}, while threads come and go and the heap is compacted" do
      puppet = program(<<~RUBY)
        def handlers = File.exist?("/proc/self/timers") ? [File.read("/proc/self/status")[/^SigCgt.*/], timer_count] : []
        $done = false
        def wait_here = sleep
        def churn
          Array.new(3) { |n| Thread.new { Pf2c.label(n:) { Class.new { def go = Thread.pass }.new.go } } }.each(&:join)
          GC.stress = 1
          String.new
          GC.stress = false
          GC.compact if GC.respond_to?(:compact)
        end
        parked("steady") { Pf2c.label(role: "steady") { wait_here } }
      RUBY
      before = puppet.ask("Pf2c.start; Pf2c.stop; handlers")
      puppet.ask("#{start}; $churner = named('churner') { churn until $done }; 0")
      seen = Array.new(12) { threads(puppet)["steady"] }.reject { _1[:frames].include?("[lost]") }

      expect(seen).to all(include(frames: include(/wait_here/), labels: { role: "steady" })).and be_any
      expect(puppet.ask("$done = true; $churner.join; Pf2c.stop if Pf2c.running?; handlers")).to eq(before)
    end
  end
end
