# frozen_string_literal: true

require "json"
require "open3"
require "stringio"

# Runs small programs in processes of their own, with the profiler or under the command.
module Programs
  ROOT = File.expand_path("../..", __dir__)
  # RubyGems takes longer to load than most of these programs take to run.
  BARE_RUBY = [RbConfig.ruby, "--disable-gems"].freeze
  COMMAND = [*BARE_RUBY, "-rrbconfig", File.join(ROOT, "exe/pf2c")].freeze
  WORK = File.join(ROOT, "spec/fixtures/work.rb")
  DEADLINE_S = "120"

  ENGINE_NOTICE = /\AThe portable engine|\Apf2c \S+ does not know Ruby/

  Run = Data.define(:output, :errors, :status)

  # Collapsed stacks, and the questions that examples ask of them.
  Stacks = Data.define(:rows) do
    def self.of(profile) = parse(StringIO.new.tap { profile.write(_1, format: :collapsed) }.string)

    def self.parse(text) = new(text.lines(chomp: true).map { |line| [line[/.*(?= )/], Integer(line[/\d+\z/])] })

    # The time in stacks that hold all of the names.
    def ms(*names) = rows.sum { |stack, weight| names.all? { stack.include?(_1) } ? weight : 0 } / 1000.0

    def frames = rows.flat_map { |stack, _weight| stack.split(";") }.uniq
  end

  def self.linux? = Pf2c.const_get(:LinuxOnly).available?

  def self.portable? = ENV["PF2C_ENGINE"] == "portable" || !linux?

  def run(*command, env: {}, **)
    output, errors, status = Open3.capture3(env, "timeout", "--foreground", "-k", "5", DEADLINE_S, *command, **)
    Run.new(output, errors, status)
  end

  # The program, with pf2c and the helpers of fixtures/work.rb, must succeed and print nothing but its `answer`.
  def answer_of(source, *flags, env: {})
    result = run_ruby(source, "-rpf2c", *flags, env:)
    expect(result).to have_attributes(errors: "", status: be_success)
    JSON.parse(result.output, symbolize_names: true) unless result.output.empty?
  end

  def run_ruby(source, *flags, env: {})
    run(*ruby_command, "-w", "-I", File.join(ROOT, "lib"), *flags, program_file(source, env), env:)
  end

  def record(source, *flags, ruby: [], env: {})
    run(*COMMAND, "record", "--quiet", *flags, "--", *ruby_command, *ruby, program_file(source, env), env:)
  end

  # A program has RubyGems if its example is tagged :rubygems or :once.
  def ruby_command
    tags = RSpec.current_example&.metadata || {}
    tags[:rubygems] || tags[:once] ? [RbConfig.ruby] : BARE_RUBY
  end

  # With M:N threads, CRuby's own scheduler can crash as the VM is torn down.
  def program_file(source, env = {})
    ending = "\n$stdout.flush\nexit!(true)" if env["RUBY_MN_THREADS"]
    File.write("program.rb", "require #{WORK.dump}; #{source}#{ending}")
    File.expand_path("program.rb")
  end

  def stacks(path = "profile.msgpack") = Stacks.of(Pf2c::Profile.load(path))

  def stats(path = "profile.msgpack") = stats_of(Pf2c::Profile.load(path))

  # Without the notices that every recording has by the portable engine, or on a Ruby that pf2c does not know.
  def stats_of(profile) = profile.stats.then { _1.merge(notices: _1[:notices].grep_v(ENGINE_NOTICE)) }

  def report(*flags)
    result = run(*COMMAND, "report", *flags, "profile.msgpack")
    expect(result.status).to be_success, result.errors
    result.output
  end

  # The Firefox export names every process and thread.
  def tracks(path = "profile.msgpack")
    JSON.parse(StringIO.new.tap { Pf2c::Profile.load(path).write(_1, format: :firefox) }.string).fetch("threads")
  end

  # Looks every few milliseconds, for a minute at most.
  def eventually
    6000.times do
      found = yield
      return found if found

      sleep 0.01
    end
    raise "it never happened"
  end
end

RSpec.configure { |config| config.include Programs, :programs }
