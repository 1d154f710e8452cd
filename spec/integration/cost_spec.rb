# frozen_string_literal: true

RSpec.describe "what keeps the cost low", :programs, :tmpdir do
  describe "objects in a busy service", :layout do
    def serve(work, **options)
      answer_of(<<~RUBY)
        def small = 500.times { [_1] }
        def large = 1500.times { [_1] }
        def mixed = 300.times { [+"a", {}, 1.0..2.0] }
        def job = 2_000_000.times { [_1] }
        APP = Pf2c::Middleware.new(->(env) { send(env["PATH_INFO"][1..]) && [200, {}, []] })
        def get(path) = APP.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => path })
        get("/small"); get("/large")
        Pf2c.start(allocations: true, out: "profile.msgpack", **#{options.inspect})
        #{work}
        Pf2c.stop
      RUBY
    end

    def total(name) = Pf2c::Profile.load("profile.msgpack").top(metric: :objects).find { _1.name == name }&.total

    def error_of_total = Float(report("--metric", "objects", "--group-by", "class")[/±\s*([\d.]+)%.*Array/, 1])

    it "is sampled in some requests, which stand for the rest, and says how uncertain that is" do
      serve('3000.times { get("/small"); get("/large") }')
      expect(total("Object#small")).to be_within(40).percent_of(1_500_000)
      expect(total("Object#large")).to be_within(30).percent_of(4_500_000)
      expect(total("[lost]")).to be_nil
      expect(stats[:notices]).to include(/a share of the requests/)
      clustered = error_of_total
      serve("3000.times { small; large }")
      expect(clustered).to be > 2 * error_of_total
    end

    it "is as uncertain for a line of several classes as for the total that it makes up" do
      serve('3000.times { get("/mixed") }')
      text = report("--metric", "objects")
      expect(Float(text[/±(\d+)%.*Object#mixed/, 1])).to be_within(20).percent_of(Float(text[/good to ±(\d+)%/, 1]))
    end

    it "is not given for the slowest requests, since sampling is what slowed them" do
      serve('3000.times { get("/small") }')
      extend ReportCommands

      expect(run_command("report", "--metric", "objects", "--slowest", "1", "profile.msgpack"))
        .to refuse_with(1, "record with allocation_interval: 500")
      expect(shown_by("report", "--slowest", "50", "profile.msgpack")).to include("Object#small")
    end

    it "does not stake a long job on one draw" do
      serve('500.times { get("/small") }; get("/job")')
      expect(total("Object#job")).to be_between(1_600_000, 4_000_000)
    end

    it "is sampled in every request while a window is open, since that may hold only one" do
      totals = serve(<<~RUBY)
        def rare = 50_000.times { [_1] }
        GC.disable # a collection would end the cluster too
        answer(Array.new(4) do
          100.times { get("/small") }
          Pf2c.profile { 3.times { get("/rare") } }.top(metric: :objects).find { _1.name == "Object#rare" }&.total
        end)
      RUBY
      expect(totals).to all(be_within(60).percent_of(150_000))
    end

    it "is sampled in every request at a closer interval, and so given for the slowest" do
      serve('400.times { get("/small") }', allocation_interval: 500)
      expect(report("--metric", "objects", "--slowest", "50")).to include("Object#small")
    end

    it "stays exact at an interval of 1" do
      serve('400.times { get("/small") }', allocation_interval: 1)
      expect(total("Object#small")).to eq 200_000
    end
  end

  it "lets a busy thread run at most once in a start", :any_jit do
    turns = answer_of(<<~RUBY)
      File.write("options.yml", "time_mode: wall")
      turns = 0
      Thread.new { loop { turns += 1; Thread.pass } }
      starts = [{}, { out: "a.msgpack" }, { out: "a.json", config: "options.yml" }, { rotate_s: 60, out: "a/b" }]
      answer(starts.map do |options|
        Array.new(3) do
          Thread.pass
          before = turns
          Pf2c.start(**options)
          (turns - before).tap { Pf2c.stop }
        end.min
      end)
    RUBY
    expect(turns).to all(be <= 1)
  end

  it "lets other threads run while a start waits for a mount that hangs", :any_jit, :linux do
    NativePrograms.build("hung_mount", "hung.so")
    env = { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), File.expand_path("hung.so")].join(" ") }
    waits = answer_of(<<~RUBY, env:)
      Dir.mkdir("mount")
      waits = 0
      Thread.new { loop { File.exist?("met") ? waits += File.delete("met") : sleep(0.005) } }
      File.write("hung", "")
      Pf2c.start(out: File.expand_path("mount/profile.msgpack"))
      File.delete("hung")
      Pf2c.stop
      answer waits
    RUBY
    expect(waits).to be >= 2
  end

  it "lets the thread run that writes the options into a pipe", :any_jit do
    File.mkfifo("options.yml")
    names = answer_of(<<~RUBY)
      Thread.new { sleep 0.05; File.write("options.yml", "time_mode: wall") }
      answer Pf2c.profile(config: "options.yml") { sleep 0.02 }.top(metric: :wall).map(&:name)
    RUBY
    expect(names).to include("Kernel#sleep")
  end

  it "counts labels as its own cost, but not the work in their blocks" do
    labelling, working = answer_of(<<~RUBY)
      def share(**, &) = Pf2c.profile(**, &).stats.then { _1[:sampling_ms] / _1[:cpu_ms] }
      LABELS = (1..30).to_h { [:"key\#{_1}", "value"] }
      answer [share(interval_ms: 1) { 200_000.times { Pf2c.label(LABELS) { nil } } },
              share { Pf2c.label(LABELS) { burn(300) } }]
    RUBY
    expect(labelling).to be > 0.4
    expect(working).to be < 0.2
  end

  it "makes no object to follow a pool's connection, and passes on any further arguments" do
    made, removal = answer_of(<<~RUBY)
      module ActiveRecord; module ConnectionAdapters; end; end
      POOL = Class.new do
        def checkin(connection) = connection
        def remove(connection, reason: nil) = reason
        def checkout = self
      end.then { ActiveRecord::ConnectionAdapters.const_set(:ConnectionPool, _1).new }
      Pf2c.start(time_mode: :wall)
      before = GC.stat(:total_allocated_objects)
      1000.times { POOL.checkin(POOL) }
      answer [GC.stat(:total_allocated_objects) - before, POOL.remove(POOL, reason: "old")]
    RUBY
    expect(made).to be < 500
    expect(removal).to eq "old"
  end

  it "keeps the name of a frame that grows old in the ring, and then dies" do
    names = answer_of(<<~RUBY)
      def visitor(name) = Object.new.tap { _1.instance_eval("def \#{name} = burn(10)") }
      def grow_old(object) = object.tap(&:fleeting).then { 5.times { GC.start(full_mark: false) } }
      profile = Pf2c.profile(interval_ms: 1, time_mode: :wall) do
        Thread.new { grow_old(visitor(:fleeting)) }.join
        GC.start
        Array.new(500) { visitor(:newcomer) }
      end
      answer profile.top(metric: :wall).map(&:name)
    RUBY
    expect(names).to include(/fleeting/)
    expect(names).not_to include(/newcomer/)
  end

  it "tells marks of one name apart by their data" do
    answer_of(<<~RUBY)
      Pf2c.profile(out: "profile.msgpack") { [1, 1, 2, nil, 1].each { |size| Pf2c.mark("batch", size:) { sleep 0.001 } } }
    RUBY
    expect(MarkerRows.read.map { _1.text[/size\W+(\d)/, 1] }).to eq ["1", "1", "2", nil, "1"]
  end
end
