# frozen_string_literal: true

require "fileutils"
require "pty"

RSpec.describe "pf2c record", :any_ruby, :programs, :tmpdir do
  def pf2c(*, **) = run(*ruby_command, Programs::COMMAND.last, *, **)

  it "says what it wrote, and keeps the profile that it would overwrite" do
    File.write("profile.msgpack", "the last run")
    result = pf2c("record", RbConfig.ruby, program_file("burn(60); print $stdin.read"), stdin_data: "input")
    expect(result).to have_attributes(output: "input",
                                      errors: /\Apf2c: wrote profile.msgpack: [1-9]\d* samples?, .*\n\z/)
    expect(File.read("profile.msgpack.old")).to eq "the last run"
  end

  it "converts to the format of the name, and leaves nothing else" do
    record("burn(30)", "-o", "out.json")
    expect(JSON.parse(File.read("out.json"))).to include("threads")
    expect(Dir.children(".")).to contain_exactly("out.json", "program.rb")
  end

  it "reads .pf2c.yml, which flags beat" do
    File.write(".pf2c.yml", "time_mode: wall\nout: configured.msgpack\n")
    record("sleep 0.02", "-o", "flagged.msgpack")
    expect(stats("flagged.msgpack")).to include(wall_ms: be > 15)
    expect(File).not_to exist("configured.msgpack")
  end

  it "says so when the command ran no Ruby, and changes nothing" do
    File.write("profile.msgpack", "the last run")
    result = pf2c("record", "--", "sh", "-c", "exit 7")
    expect(result).to have_attributes(errors: /\Apf2c: nothing was recorded.*\n\z/,
                                      status: have_attributes(exitstatus: 7))
    expect(Dir.children(".").to_h { [_1, File.read(_1)] }).to eq("profile.msgpack" => "the last run")
  end

  it "then keeps the profile before the last too, and leaves no directory that it has made" do
    earlier = { "profile.msgpack" => "the last run", "profile.msgpack.old" => "the one before" }
    earlier.each { File.write(*_1) }
    File.utime(0, 0, "profile.msgpack.old")
    [%w[true], %w[no-such-command], %w[--pid 999999999]].product([[], %w[--rotate-s 1 -o a/b]]) do |words, flags|
      pf2c("record", *flags, *words)
      expect(Dir.children(".").to_h { [_1, File.read(_1)] }).to eq earlier
    end
    expect(File.mtime("profile.msgpack.old").to_i).to eq 0
  end

  it "then keeps a link, too, and does not miss an earlier profile that the command has deleted", :once do
    File.write("real.msgpack", "the last run")
    File.symlink("real.msgpack", "profile.msgpack")
    pf2c("record", "--", "true")
    expect([File.symlink?("profile.msgpack"), File.read("real.msgpack")]).to eq [true, "the last run"]
    expect(pf2c("record", "--", "rm", "real.msgpack.old"))
      .to have_attributes(errors: /\Apf2c: nothing was recorded.*\n\z/, status: be_success)
  end

  %w[tmp/out/p.msgpack tmp/out/p.collapsed].each do |out|
    it "puts #{out} back if the command removes its directory", :once do
      FileUtils.mkdir_p("tmp/out")
      expect(pf2c("record", "-o", out, "--", RbConfig.ruby, "-e", 'system("rm -r tmp")'))
        .to have_attributes(errors: start_with("pf2c: wrote #{out}: "), status: be_success)
      expect(Dir["tmp/out/*"]).to eq [out]
    end
  end

  it "gives one line, and runs nothing, for what is wrong", :rubygems do
    { %w[--] => [2, /name a command/], %w[--interval-ms 0 -- touch ran] => [2, /--interval-ms/],
      %w[--time-mod3 wall -- touch ran] => [2, /time-mode/], %w[-o missing/a.json -- touch ran] => [1, /No such file/],
      %w[-- ./no-such-program] => [127, /cannot run/] }.each do |arguments, (status, cause)|
      result = pf2c("record", *arguments)
      expect([result.status.exitstatus, result.errors.lines]).to match [status, [cause]]
    end
    expect(Dir.children(".")).to be_empty
  end

  it "tells when the file could not take the profile" do
    program = program_file("burn(200); puts 'ok'")
    result = pf2c("record", "-q", "--interval-ms", "1", RbConfig.ruby, program, rlimit_fsize: 500)
    expect(result).to have_attributes(output: "ok\n", errors: /\Apf2c: profile.msgpack is incomplete: .*too large\n\z/,
                                      status: have_attributes(exitstatus: 1))
  end

  it "leaves a file that says so, if its last writes were lost", :once do
    record("burn(10)")
    expect(report).to match(/^Lost +\d/).and(satisfy { !_1.include?("not ended") })

    record("sleep 0.01 until File.size?('profile.msgpack'); Process.setrlimit(:FSIZE, File.size('profile.msgpack'))")
    expect(report).to match(/^Lost +unknown/).and match(/^Note: the recording of process \d+ was not ended/)
  end

  it "says why a file that is there cannot be run", :once do
    File.write("script.rb", "")
    File.write("tool", "#!/no/such/ruby\n", perm: 0o755)
    { "script.rb" => "not executable; to run it as Ruby, use: ruby script.rb", "./script.rb" => "not executable",
      "tool" => "try ./tool", "./tool" => '"/no/such/ruby", is missing' }.each do |program, cause|
      result = pf2c("record", program)
      expect([result.status.exitstatus, result.errors.lines]).to match [126, [include(cause)]]
    end
  end

  describe "and the -r flags of a command line", :any_jit, any_ruby: false do
    before do
      File.write("heavy.rb", "p [defined?(Pf2c), singleton_methods - %i[inspect to_s], $LOAD_PATH.grep(/early/)]")
    end

    let(:ruby) { [RbConfig.ruby, "-w", "-r./heavy", "-e", ""] }
    let(:unharmed) { have_attributes(output: %(["constant", [], []]\n), errors: "") }

    it "sees the library load, in a subprocess too" do
      File.write("heavy.rb", "\nrequire #{Programs::WORK.dump}\ndef slow_load = burn(120)\nslow_load", mode: "a")
      expect(pf2c("record", "-q", "--", "env", *ruby)).to unharmed
      expect(stacks.ms("slow_load")).to be > 60
    end

    it "does so without RubyGems" do
      expect(pf2c("record", "-q", "--", *ruby.dup.insert(1, "--disable-gems"))).to unharmed
    end
  end

  describe "and other Ruby programs", :any_jit, :rubygems, any_ruby: false do
    it "records subprocesses, keeps RUBYOPT and activates no gem" do
      result = record(<<~RUBY, env: { "RUBYOPT" => "-W0" })
        def child_work = burn(120)
        ARGV.any? ? child_work : system(RbConfig.ruby, __FILE__, "child")
        p [$VERBOSE, Gem.loaded_specs.keys - %w[did_you_mean error_highlight syntax_suggest]]
      RUBY
      expect(result).to have_attributes(output: "[nil, []]\n" * 2, errors: "")
      expect(stacks.ms("child_work")).to be > 60
    end

    it "works through bundle exec when the Gemfile does not name pf2c" do
      File.write("Gemfile", "")
      bundle = [RbConfig.ruby, Gem.bin_path("bundler", "bundle"), "exec", RbConfig.ruby]
      result = pf2c("record", "-q", "--", *bundle, program_file("def bundled_work = burn(120)\nbundled_work"),
                    env: { "BUNDLE_GEMFILE" => File.expand_path("Gemfile") })
      expect(result).to have_attributes(errors: "", status: be_success)
      expect(stacks.ms("bundled_work")).to be > 60
    end

    it "leaves another Ruby alone" do
      result = record("system({ 'PF2C_RUBY' => 'ruby 9.9.9 /' }, RbConfig.ruby, '-e', 'p defined?(Pf2c)')")
      expect(result).to have_attributes(output: "nil\n", errors: "")
    end

    it "works from a path with spaces" do
      FileUtils.mkdir("my gems")
      FileUtils.cp_r(%w[exe lib].map { File.join(Programs::ROOT, _1) }, "my gems")
      result = run(RbConfig.ruby, "my gems/exe/pf2c", "record", "-q", "-o", "my profile.msgpack", RbConfig.ruby,
                   program_file("burn(120)"))
      expect(result).to have_attributes(errors: "", status: be_success)
      expect(stacks("my profile.msgpack").ms("burn")).to be > 60
    end
  end

  describe "and signals" do
    # USR1 goes through the relay after the signal under test, so a second copy of that would be there before it.
    let(:command) do
      [*Programs::COMMAND, "record", "-q", RbConfig.ruby, program_file(<<~RUBY)]
        %w[HUP INT TERM].each { |signal| trap(signal) { $stdout.syswrite("\#{signal}\\n") } }
        trap("USR1") { exit 9 }
        $stdout.syswrite("tty=\#{$stdin.tty?}\\n")
        sleep 60
      RUBY
    end

    def expect_once(output, pid, signal)
      expect(output.gets).to include(signal)
      Process.kill("USR1", pid)
      expect(Process.wait2(pid).last.exitstatus).to eq 9
      rest = output.read_nonblock(100, exception: false) rescue nil # rubocop:disable Style/RescueModifier
      expect(rest.to_s).not_to include(signal)
    end

    { "itself" => 1, "its group" => -1 }.each do |target, sign|
      it "passes on, once, a signal sent to #{target}" do
        IO.popen(command, pgroup: true) do |output|
          output.gets
          Process.kill("TERM", sign * output.pid)
          expect_once(output, output.pid, "TERM")
        end
      end
    end

    it "tells those of its group from its own when they come together" do
      IO.popen(command, pgroup: true) do |output|
        output.gets
        Process.kill("STOP", output.pid)
        Process.wait(output.pid, Process::WUNTRACED)
        expect(%w[TERM INT].map { Process.kill(_1, -output.pid) && output.gets }).to eq %W[TERM\n INT\n]
        Process.kill("HUP", output.pid)
        Process.kill("CONT", output.pid)
        expect(output.gets).to eq "HUP\n"
        Process.kill("USR1", output.pid)
        expect(output.read).to eq ""
      end
    end

    it "gives the program the terminal, and its Ctrl-C once" do
      output, input, pid = PTY.spawn(*command)
      expect(output.gets).to include("tty=true")
      input.write("\x03")
      expect_once(output, pid, "INT")
    ensure
      [output, input].each { _1&.close }
    end
  end
end
