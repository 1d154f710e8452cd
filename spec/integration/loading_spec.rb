# frozen_string_literal: true

RSpec.describe "what pf2c loads", :any_jit, :programs, :rubygems, :tmpdir do
  it "is no library of Ruby's and no report, for a plain recording" do
    loaded = JSON.parse(run_ruby(<<~RUBY).output)
      before = $LOADED_FEATURES.dup
      require "pf2c"
      Pf2c.start
      Pf2c.stop
      answer($LOADED_FEATURES - before)
    RUBY

    expect(loaded).to all(start_with(File.join(Programs::ROOT, "lib")))
    expect(loaded.grep(%r{/lib/pf2c/(cli|viewer|server|perf|heap|middleware|recording/(series|window))})).to be_empty
  end

  it "is no library of Ruby's without RubyGems either, until an option is misspelled" do
    script = <<~RUBY
      before = $LOADED_FEATURES.dup
      require "pf2c"
      Pf2c.start
      Pf2c.stop
      puts ($LOADED_FEATURES - before).grep_v(/pf2c|rbconfig/).size
      start = proc { Pf2c.start(time_mod: :wall) rescue puts $!.message[/did you mean.*|the options are/] }
      trap("USR1", &start)
      Process.kill("USR1", Process.pid)
      start.call
    RUBY
    env = { "RUBYOPT" => nil, "PF2C_EXTENSION" => "x", "PF2C_ONLY_PID" => "1", "PF2C_IO" => "no" }
    output = IO.popen([env, RbConfig.ruby, "--disable-gems", "-I#{Programs::ROOT}/lib", "-e", script], &:read)

    expect(output.lines(chomp: true)).to eq ["0", "the options are", "did you mean time_mode?"]
  end

  it "has no public name that the manual does not promise" do
    names = answer_of(<<~RUBY)
      %w[cli/cli middleware viewer/viewer server/server heap/heap_dump recording/series recording/window recording/toggle
         recording/require_markers].each { require "pf2c/\#{_1}" }
      owners = [Pf2c, *Pf2c.constants.map { Pf2c.const_get(_1) }.grep(Module)]
      answer(owners.flat_map { [*_1.constants, *_1.singleton_methods(false), *_1.public_instance_methods(false)] })
    RUBY
    manual = Dir["#{Programs::ROOT}/docs/{guides,reference}/*.md"].map { File.read(_1) }.join
    for_ruby = %w[VERSION _dump _load call inspect]

    expect(names).to include("start", "Middleware", "top")
    expect(names.grep_v(->(name) { manual.match?(/(`|Pf2c\.|::|profile\.)#{Regexp.escape(name)}/) }) - for_ruby)
      .to be_empty
  end

  it "can be loaded in a trap handler, for a config file, rotation, windows, traces, markers and heap dumps", :linux,
     :layout do
    File.write("options.yml", "rotate_s: 60")
    answer_of(<<~RUBY)
      trap("USR1") do
        Pf2c.start(config: "options.yml", out: "files", mark_requires: true, heap_signal: "USR2")
        Pf2c.profile(out: "window.msgpack") { Pf2c.trace { burn(1) } }
        Pf2c.stop
        $done = true
      end
      Process.kill("USR1", Process.pid)
      Thread.pass until $done
    RUBY

    expect([*Dir["files/*.msgpack"].first, "window.msgpack"].map { File.size(_1) }).to match([be_positive] * 2)
  end

  it "needs none of its files once it is loaded, as after chroot or setuid", :linux, :layout do
    FileUtils.cp_r(File.join(Programs::ROOT, "lib"), ".")
    File.write("options.yml", "rotate_s: 60")
    result = run(RbConfig.ruby, "-w", "-Ilib", "-rpf2c", program_file(<<~RUBY))
      File.rename("lib", "gone")
      Dir.chroot(".") if Process.euid.zero?
      Pf2c.start(config: "options.yml", out: "files", mark_requires: true, heap_signal: "USR2")
      %w[a.html a.pf2prof].each { |out| Pf2c.profile(out:) { Pf2c.trace { burn(1) } } }
      Pf2c.stop
      Pf2c::Profile.load("a.pf2prof").stats
      Pf2c.start(time_mod: :wall) rescue puts $!.message
    RUBY

    expect(result).to have_attributes(output: /did you mean time_mode/, errors: "", status: be_success)
    expect(File.read("a.html")).to include("pf2c/main.js", "</html>")
  end

  { "a trap handler" => 'trap("USR1", &second); Process.kill("USR1", $$)',
    "another thread" => "Thread.new(&second).join",
    "a trap handler, while another thread loads it," =>
      'trap("USR1", &second); Process.kill("USR1", $$); Thread.pass while results.empty?' }.each do |who, interruption|
    it "is loaded once, and whole, for #{who} that needs it half-way through" do
      outcome = answer_of(<<~RUBY)
        def window = Pf2c.profile { burn(1) }.class.name
        results = []
        second = proc { results << window }
        half_way = TracePoint.new(:class) do |point|
          next unless point.path.end_with?("window.rb") && point.self.is_a?(Class)

          point.disable
          #{interruption}
        end
        Pf2c.start
        first = proc { half_way.enable; results << window }
        #{who.include?("while") ? "Thread.new(&first).then { Thread.pass while _1.alive? }" : "first.call"}
        Pf2c.stop
        answer [results, Pf2c.const_get(:Window).name, $LOADED_FEATURES.grep(/window.rb/).size]
      RUBY

      expect(outcome).to eq [["Pf2c::Profile"] * 2, "Pf2c::Window", 1]
    end
  end

  it "keeps a copy of every file that it loads late" do
    late = Pf2c.const_get(:Late)
    names = Dir["#{Programs::ROOT}/lib/**/*.rb"].flat_map { File.read(_1).scan(/Late\.require\("(.+?)"\)/) }.flatten

    expect(names).to include("viewer/viewer")
    expect(names.reject { late.files(File.dirname(_1)).key?("#{File.basename(_1)}.rb") }).to be_empty
  end

  it "can be loaded in a trap handler, for every format" do
    names = %w[a.html a.pf2prof a.json a.txt a.pb.gz a.collapsed a.speedscope.json a.callgrind a.msgpack]
    answer_of(<<~RUBY)
      done = Queue.new
      trap("USR1") do
        #{names}.each { |out| Pf2c.profile(out:, interval_ms: 1) { burn(10) } }
        done << true
      end
      Process.kill("USR1", Process.pid)
      done.pop
      require "pf2c/viewer/viewer"
    RUBY

    expect(names.map { File.size(_1) }).to all(be_positive)
  end
end
