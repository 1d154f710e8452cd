# frozen_string_literal: true

RSpec.describe "idle threads and stuck requests", :any_jit, :programs, :tmpdir do
  before do
    FileUtils.mkdir_p("gems/pool-1.0")
    File.write("gems/pool-1.0/pool.rb", <<~RUBY)
      module Pool
        JOBS = Queue.new
        def self.start_reaper = Thread.new { reap }
        def self.reap = sleep
        def self.start_worker = Thread.new { loop { JOBS.pop.call } }
        def self.fetch(io) = Thread.new { download(io) }
        def self.download(io) = io.read
        def self.perform(io) = Thread.new { Pf2c.mark("job") { hang(io) } }
        def self.hang(io) = io.read
      end
    RUBY
  end

  def profile(work)
    answer_of(<<~RUBY)
      require "./gems/pool-1.0/pool"
      require "timeout"
      READER, WRITER = IO.pipe
      Pf2c.start(out: "profile.msgpack", time_mode: :wall)
      #{work}
      Pf2c.stop
    RUBY
  end

  def billed(label) = report("--format", "collapsed", "--label", label)

  it "sets aside what libraries have parked, and keeps what hangs for the application or in an unended unit" do
    profile(<<~RUBY)
      def checkout = Timeout.timeout(600) { sleep }
      def consume = Queue.new.pop
      wait_until_asleep(Pool.start_reaper, Pool.perform(READER), Thread.new { consume },
                        Thread.new { Pf2c.label(route: "/checkout") { checkout } })
      sleep 0.1
    RUBY
    awake, idle = report("--limit", "all").split("keeps it in.")
    path = awake.to_s[/^Call tree.*/m]
    expect(idle).to match(/^Where .* waited.*pool\.rb:4/m)
    expect(path).to include("Object#checkout", "Object#consume", "Pool.hang")
    waits = awake[/^Hottest methods by self wall.*?\n\n/m]
    expect(waits).to include("IO#read")
    expect(waits).not_to match(/Kernel#sleep +from \S*pool\.rb/)
    expect(report("--thread", "*", "--limit", "all")).to include("Pool.reap").and(satisfy { !_1.include?(" waited") })
    expect(billed("route=/checkout")).to include("Object#checkout").and(satisfy { !_1.include?("ConditionVariable") })
  end

  it "bills a request for the threads that do its work, and not for the helpers that it started" do
    profile(<<~RUBY)
      def own_wait = sleep(0.05)
      def first_job = sleep(0.05)
      def later_job = sleep(0.05)
      done = Queue.new
      Pf2c.label(job: "first") do
        wait_until_asleep(Pool.start_reaper, Pool.start_worker, download = Pool.fetch(READER))
        Thread.new { own_wait }.join
        Pool::JOBS << -> { done << first_job }
        done.pop
        WRITER.close
        download.join
      end
      sleep 0.05
      Pool::JOBS << -> { done << later_job }
      done.pop
    RUBY
    waits = billed("job=first").lines.select { Integer(_1[/\d+$/]) > 20_000 }.join
    expect(waits).to include("own_wait", "first_job", "Pool.download")
    expect(waits).not_to include("Pool.reap;Kernel#sleep ", "later_job")
  end
end
