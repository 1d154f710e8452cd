# frozen_string_literal: true

RSpec.describe "gvl-delay and lock-delay", :programs, :tmpdir do
  include ReportCommands

  let(:contention) { "-r#{File.join(Programs::ROOT, "spec/fixtures/contention.rb")}" }

  def delays(metric, *flags, path: "profile.msgpack")
    Programs::Stacks.parse(shown_by("report", "--format", "collapsed", "--metric", metric, *flags, path))
  end

  # The milliseconds charged to what the holder of that name did meanwhile.
  def charged(name, **) = delays("lock-delay", "--label", "holder=#{name}", **).ms("Object#upload")

  def near(waited) = (be > 100).and(be_within(waited * 0.3).of(waited))

  it "charges the GVL's waits to its holder, through every filter and format", :aggregate_failures do
    answer_of(<<~RUBY)
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall, interval_ms: 1) do
        hog = Thread.new { Pf2c.label(route: "/report") { burn(150) } }
        Array.new(2) { Thread.new { Pf2c.label(route: "/ping") { sleep 0.001 while hog.alive? } } }.each(&:join)
      end
    RUBY
    waited = stacks.ms("[gvl wait]")
    caused = delays("gvl-delay", "--label", "route=/report").ms
    expect(delays("gvl-delay").ms).to be_within(0.1).of(waited)
    expect(caused).to be > waited / 2
    expect(delays("gvl-delay", "--to", "50ms").ms + delays("gvl-delay", "--from", "50ms").ms).to be_within(1).of(waited)
    expect(Pf2c::Profile.load("profile.msgpack").top(metric: :gvl_delay, limit: nil).sum(&:self))
      .to be_within(0.1).of(waited)

    shown_by("report", "--label", "route=/report", "-o", "part.msgpack", "profile.msgpack")
    shown_by("report", "-o", "again.msgpack", "part.msgpack")
    expect(%w[part.msgpack again.msgpack].map { delays("gvl-delay", path: _1).ms }).to all(be_within(0.1).of(caused))

    shown_by("report", "-o", "profile.pprof", "profile.msgpack")
    expect(Zlib.gunzip(File.binread("profile.pprof"))).to include("gvl_delay", "lock_delay")
    firefox = JSON.parse(shown_by("report", "-f", "firefox", "-m", "gvl-delay", "profile.msgpack"))
    expect(firefox["threads"].sum { _1["samples"]["weight"].sum }).to be_within(0.1).of(waited)
  end

  it "charges each lock's and pool's waits to what its holder did, in a fork too", :aggregate_failures, :rubygems do
    waited = answer_of(<<~RUBY, contention)
      Pf2c.start(out: "profile.msgpack", time_mode: :wall)
      require "pf2c/middleware"
      %w[monitor connection_pool].each { require _1 }
      child = fork { contend("child", Mutex.new).join }
      [contend("mutex", Mutex.new), contend("monitor", Monitor.new), contend("mixin", Object.new.extend(MonitorMixin)),
       contend("pool", ConnectionPool.new(size: 1, timeout: 60) { Object.new }, :with)].each(&:join)
      Process.wait(child)
      Pf2c.stop
      answer WAITED
    RUBY
    waited.each { |name, milliseconds| expect(charged(name)).to near(milliseconds) }
    expect(charged("child")).to be > 150
    expect(MarkerRows.read.select { _1.name == "pool checkout" }.sum(&:duration) / 1000).to near(waited[:pool])
  end

  it "charges a holder that has not let go, and nobody for a Queue or a condition", :aggregate_failures, :layout do
    answer_of(<<~RUBY)
      lock, idle, queue = Mutex.new, Mutex.new, Queue.new
      def stuck = sleep
      wait_until_asleep(Thread.new { lock.synchronize { stuck } })
      wait_until_asleep(Thread.new { lock.lock }, Thread.new { loop { queue.pop } },
                        Thread.new { idle.synchronize { ConditionVariable.new.wait(idle) } })
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall) { 5.times { queue << sleep(0.02) } }
    RUBY
    waited = stacks.ms("Mutex#lock")
    expect(waited).to be > 90
    expect(delays("lock-delay")).to have_attributes(ms: be_within(1).of(waited), frames: include("Object#stuck"))
  end

  it "charges each fiber in a convoy under a scheduler", :layout do
    waited = answer_of(<<~RUBY, contention, "-r#{File.join(Programs::ROOT, "spec/fixtures/scheduler.rb")}")
      lock = Mutex.new
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall) do
        Scheduler.run { 4.times { |at| Fiber.schedule { Pf2c.label(holder: at) { use("fibers", lock) { upload } } } } }
      end
      answer WAITED
    RUBY
    shares = Array.new(3) { charged(_1) }
    expect([shares.sum, *shares]).to match([near(waited[:fibers]), be > 90, be > 60, be > 30])
  end

  it "follows the leases of a Rails pool, and marks only the checkouts that wait", :aggregate_failures, :once do
    waited = answer_of(<<~RUBY, contention, "-W0")
      require "pf2c/active_job"
      require "active_record"
      ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: "test.sqlite3", pool: 1, checkout_timeout: 60)
      pool = ActiveRecord::Base.connection_pool.tap { _1.with_connection(&:verify!) }
      Pf2c.profile(out: "profile.msgpack", time_mode: :wall) { contend("record", pool, :with_connection).join }
      answer WAITED
    RUBY
    expect(charged("record")).to near(waited[:record])
    markers = MarkerRows.read.select { _1.name == "pool checkout" }
    expect(markers.map(&:text)).to have_attributes(size: 6).and all(include("primary", "wait_poll"))
  end

  it "is in a file of 0.1.0" do
    path = File.join(Programs::ROOT, "spec/fixtures/formats/version-1.msgpack")
    expect(delays("gvl-delay", path:).ms).to be_positive.and be_within(0.1).of(stats(path)[:gvl_wait_ms])
  end
end
