# frozen_string_literal: true

require "json"
require "open3"

RSpec.describe "the built gem, installed outside the checkout", :once do
  def run(*command, chdir: @directory)
    env = { "GEM_PATH" => [@gems, *Gem.path].join(":"), "RUBYLIB" => nil, "RUBYOPT" => nil, "BUNDLE_GEMFILE" => nil }
    output, errors, status = Open3.capture3(env, RbConfig.ruby, *command, chdir:)
    expect(status).to be_success, "#{command.join(" ")}: #{status}\n#{output}#{errors}"
    output
  end

  def pf2c(*) = run(File.join(@gems, "bin", "pf2c"), *)

  before(:context) do
    @directory = Dir.mktmpdir("pf2c-gem")
    @gems = File.join(@directory, "gems")
    package = File.join(@directory, "pf2c.gem")
    run "-S", "gem", "build", "pf2c.gemspec", "--output", package, chdir: File.expand_path("../..", __dir__)
    run "-S", "gem", "install", "--local", "--ignore-dependencies", "--no-document", "--install-dir", @gems, package
    File.write(File.join(@directory, "work.rb"), <<~RUBY)
      def crunch = (1..1000).sum { _1 * _1 }
      crunch while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < 0.5
    RUBY
  end

  after(:context) { FileUtils.remove_entry(@directory) }

  it "records a program and reports on it" do
    pf2c "record", "--", RbConfig.ruby, "work.rb"
    %w[profile.json profile.html].each { pf2c "report", "-o", _1, "profile.msgpack" }

    expect(pf2c("report", "profile.msgpack")).to include("Object#crunch", "work.rb")
    expect(JSON.load_file(File.join(@directory, "profile.json")).dig("shared", "stringArray")).to include(/crunch/)
    expect(File.read(File.join(@directory, "profile.html"), 100)).to match(/<!doctype html>/i)
  end

  it "profiles from Ruby, with the engine that it built" do
    output = run("-e", <<~RUBY)
      require "pf2c"
      puts $LOADED_FEATURES.grep(/pf2c\\.so/), Pf2c.profile { load "./work.rb" }.top.map(&:name)
    RUBY

    expect(output).to start_with(File.realpath(@gems)).and include("Object#crunch")
  end
end
