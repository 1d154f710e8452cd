# frozen_string_literal: true

RSpec.describe "a unit that has not ended", :any_jit, :programs, :tmpdir do
  include ReportCommands

  let(:has_marker) { <<~RUBY }
    require "#{Programs::ROOT}/spec/support/timeline"
    def has_marker(path)
      Timeline.of_file(path).markers.any?
    rescue Pf2c::Error
      false # it has no chunk yet
    end
  RUBY

  def markers(*paths) = Timeline.new(Pf2c::Profile.load(*paths)).markers

  def names_and_data(path) = markers(path).map { [_1.name, _1.data] }

  it "is in a snapshot, a window and the file, once, on any thread or fiber" do
    answer_of(<<~RUBY)
      Pf2c.start(out: "profile.msgpack")
      gate = Queue.new
      threads = %i[slow hung].map do |name|
        Thread.new { Pf2c.label(name:) { Pf2c.mark(name, rows: 1) { name == :slow ? gate.pop : sleep } } }
      end
      threads.each { wait_until_asleep(_1) }
      fiber = Fiber.new { Pf2c.mark(:paused) { Fiber.yield } }.tap(&:resume)
      GC.compact
      Pf2c.snapshot.write("snapshot.msgpack")
      Pf2c.profile { sleep 0.001 }.write("window.msgpack")
      gate << 1
      threads.first.join
      Pf2c.stop
      fiber.resume
    RUBY
    open = [["hung", "rows=1, unfinished=true"], %w[paused unfinished=true]]
    so_far = [*open, ["slow", "rows=1, unfinished=true"]]
    expect(names_and_data("snapshot.msgpack")).to match_array(so_far)
    expect(names_and_data("window.msgpack"))
      .to match_array(so_far.map { |name, data| [name, /\A#{data}, whole_us=\d+\z/] })
    expect(names_and_data("profile.msgpack")).to match_array([*open, %w[slow rows=1]])
    expect(Timeline.of_file.names(name: "hung")).to eq ["hung"]
  end

  it "is there as of the last flush after SIGKILL, with the best name of a request" do
    result = run_ruby(<<~RUBY, "-rpf2c")
      Pf2c.start(out: "profile.msgpack", flush_s: 0.02)
      app = Pf2c::Middleware.new(->(_env) { sleep })
      wait_until_asleep(Thread.new { app.call({ "REQUEST_METHOD" => "GET", "PATH_INFO" => "/reports/7" }) })
      #{has_marker}
      sleep 0.02 until has_marker("profile.msgpack")
      Process.kill(:KILL, $$)
    RUBY
    expect(result).to have_attributes(errors: "", status: satisfy { !_1.success? })
    expect(names_and_data("profile.msgpack")).to eq [["GET /reports/*", "unfinished=true"]]
  end

  it "is in each rotated file, and whole when they are merged in any order", :once do
    answer_of(<<~RUBY)
      #{has_marker}
      Pf2c.start(out: "profiles", rotate_s: 1, flush_s: 0.02)
      Pf2c.mark(:long) do
        sleep 0.01 until Dir["profiles/*"].any? { has_marker(_1) }
        count = Dir["profiles/*"].size
        sleep 0.01 until Dir["profiles/*"].size > count
      end
      Pf2c.stop
    RUBY
    files = Dir["profiles/*"]
    parts = files.flat_map { markers(_1) }
    expect([parts.first.data, parts.last.data]).to eq ["unfinished=true", nil]
    [files, files.reverse].each do |paths|
      expect(markers(*paths).map { [_1.data, _1.to_ms - _1.from_ms] })
        .to match [[nil, be >= parts.sum { _1.to_ms - _1.from_ms } - 0.01]]
    end
    slowest = ->(*flags) { shown_by("report", "--markers", "--json", *flags, "profiles")[/"p99_ms":([\d.]+)/, 1].to_f }
    whole = slowest.call
    expect(slowest.call("--from", "#{whole.floor - 1}ms")).to eq(whole).and be_positive
  end

  it "goes with an abandoned fiber or a killed thread, and is not a forked child's" do
    answer_of(<<~RUBY)
      Pf2c.start(out: "profile.msgpack", flush_s: 3600)
      Thread.new { Pf2c.mark(:killed) { sleep } }.tap { wait_until_asleep(_1) }.kill.join
      Thread.new { Fiber.new { Pf2c.mark(:orphaned) { Fiber.yield } }.resume }.join
      100.times { Fiber.new { Pf2c.mark(:abandoned) { Fiber.yield } }.resume }
      GC.start
      child = Pf2c.mark(:parent) { fork }
      exit unless child
      Process.wait(child)
      Pf2c.stop
    RUBY
    counts = markers("profile.msgpack").map(&:name).tally
    expect(counts.except("abandoned")).to eq("killed" => 1, "parent" => 1)
    expect(counts.fetch("abandoned", 0)).to be < 10 # a stale word on the stack may keep a few
  end
end
