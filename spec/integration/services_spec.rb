# frozen_string_literal: true

require "msgpack"

RSpec.describe "The integrations", :once, :programs, :tmpdir do
  def fixture(name) = File.join(Programs::ROOT, "spec/fixtures/services/#{name}.rb")

  def counting_line = File.foreach(fixture("rails")).find_index { _1.include?("2.times { Note.uncached") } + 1

  def answer_from(name, env)
    result = run(RbConfig.ruby, "-I", File.join(Programs::ROOT, "lib"), fixture(name), env:)
    expect(result).to have_attributes(errors: "", status: be_success)
    JSON.parse(result.output, symbolize_names: true)
  end

  { "2" => %w[array each proxy file hijack], "3" => %w[array each proxy file hijack call] }.each do |major, kinds|
    it "passes the lint of Rack #{major}" do
      expect(answer_from("lint", { "RACK_VERSION" => "~> #{major}.0" }))
        .to match(release: start_with(major), off: kinds.map { "ab" }, on: kinds.map { "ab" }, head: "",
                  pages: kinds.map { "<!doctype html>" })
      expect(Timeline.of_file.data).to eq(kinds.to_h { ["GET /#{_1}", "status=200"] })
    end
  end

  it "names Sinatra's routes" do
    answer_of(<<~RUBY)
      $VERBOSE = nil
      require "sinatra/base"
      require "rack/mock"
      app = Sinatra.new { set :host_authorization, {}; use Pf2c::Middleware; get("/users/:name") { snap } }
      app.helpers { def snap = Pf2c.snapshot.write("snapshot.msgpack").then { "hello" } }
      Pf2c.profile(out: "profile.msgpack") { Rack::MockRequest.new(app).get("/users/alice") }
    RUBY
    expect(Timeline.of_file.data(route: "/users/:name")).to eq("GET /users/:name" => "status=200")
    expect(Timeline.of_file("snapshot.msgpack").data).to eq("GET /users/:name" => "unfinished=true")
  end

  { "first" => "before Rails", "initializer" => "in an initializer" }.each do |moment, words|
    it "labels and marks a Rails application that requires it #{words}", :aggregate_failures do
      expect(answer_from("rails", { "REQUIRE_AT" => moment, "RAILS_ENV" => "production" }))
        .to eq(pages: ["<!doctype html>", "12"])
      timeline = Timeline.of_file
      shown = timeline.data(method: "GET", route: "/notes/:id", controller: "NotesController", action: "show")
      expect(shown).to include(
        "GET /notes/:id" => "status=200", "sql Note Load" => %(sql=SELECT "notes".* FROM "notes" WHERE (text = ?)),
        "cache read" => "store=ActiveSupport::Cache::MemoryStore, hit=false", "enqueue TidyJob" => "queue=default",
        "render notes/show.html.erb" => "kind=template", "render notes/_line.html.erb" => "kind=collection, count=2"
      )
      expect(timeline.names(job: "TidyJob")).to include("job TidyJob", "sql Note Delete All")
      expect(timeline.data(method: "PATCH", action: "update")).to include(
        "PATCH /notes/:id" => "status=500", "sql" => "sql=SELECT ? FROM nowhere, error=ActiveRecord::StatementInvalid"
      )
      query, *, request = timeline.markers(action: "index")
      expect(query).to have_attributes(name: "sql Note Load", data: end_with("async=true"))
      expect(request.covers?(query)).to be true
      expect(timeline.names(controller: "TickerController")).to contain_exactly("tick", "GET /ticker")
      expect(timeline.data(route: "[other]")).to eq("GET [other]" => "status=404")
      expect(MarkerRows.read.select { _1.name == "sql Note Count" }.map { _1.lines_in("rails.rb").first })
        .to match [nil, counting_line, counting_line + 1, nil, counting_line, counting_line + 1]
      expect(Timeline.of_file("snapshot.msgpack").data).to include("GET /notes/counted" => "unfinished=true")
      expect(Timeline.of_file("boot.msgpack").data).to include(
        "initializer config/initializers/late.rb" => end_with("config/initializers/late.rb:1"),
        "initializer notes.last" => match(/\Asource=.*rails.rb:\d+\z/)
      )
      expect(ChunkFile.bodies(File.binread("profile.msgpack")).inspect.scan(/s3cret|TidyJob/).uniq).to eq ["TidyJob"]
    end
  end

  it "marks an event that was timed elsewhere at its length, though Rails before 7.1.4 gives its times in ms" do
    took = answer_of(<<~RUBY)
      $VERBOSE = nil
      require "pf2c/active_job"
      event = ActiveSupport::Notifications.instrumenter.new_event("sql.active_record", { sql: "SELECT 1" })
      def event.time = @time
      def event.end = @end
      Pf2c.profile(out: "profile.msgpack") do
        Pf2c.mark("earlier") { sleep 0.01 }
        event.record { sleep 0.02 }
        ActiveSupport::Notifications.publish_event(event)
      end
      answer event.duration
    RUBY
    earlier, query = Timeline.of_file.markers
    expect(query.from_ms).to be_between(earlier.to_ms - 1, query.to_ms - took + 1)
  end

  it "says when pf2c/rails is required too late to have any effect" do
    result = run_ruby(<<~RUBY, "-W0")
      %w[rails action_controller/railtie].each { require _1 }
      Class.new(Rails::Application) { config.eager_load = false }.initialize!
      require "pf2c/rails"
    RUBY
    expect(result.errors).to include("before the middleware is built")
  end

  [%w[pf2c/active_job active_job], %w[active_job pf2c/active_job]].each do |features|
    it "labels and marks jobs without Rails, after #{features.join(" and ")}" do
      answer = answer_of(<<~RUBY)
        $VERBOSE = nil
        require "#{features[0]}"
        ActiveJob::Base.name if defined?(ActiveJob)
        require "#{features[1]}"
        ActiveJob::Base.logger = nil
        class Halve < ActiveJob::Base; def perform(number) = 10 / number; end
        Pf2c.profile(out: "profile.msgpack") { Halve.perform_now(0) rescue nil }
        puts Halve.perform_now(2)
      RUBY
      expect(answer).to eq 5
      expect(Timeline.of_file.data(job: "Halve")).to eq("job Halve" => "queue=default, error=ZeroDivisionError")
    end
  end

  it "only passes the work on where the profiler cannot run" do
    result = run_ruby(<<~RUBY, "-W0")
      %w[rails active_job sidekiq].each { require _1 }
      Object.send(:remove_const, :RUBY_PLATFORM)
      RUBY_PLATFORM = "x64-mingw-ucrt"
      %w[pf2c/middleware pf2c/rails pf2c/sidekiq pf2c/rspec pf2c/minitest].each { require _1 }
      ActiveJob::Base.logger = nil
      class Halve < ActiveJob::Base; def perform(number) = number / 2; end
      app = Pf2c::Middleware.new(->(_env) { [200, {}, [Halve.perform_now(4)]] }, log: $stdout, authorize: ->(_env) { true })
      p app.call({ "QUERY_STRING" => "pf2c=profile" }), Sidekiq.default_configuration.server_middleware.invoke { 3 }
      p $LOADED_FEATURES.grep(/pf2c.so/)
    RUBY
    expect(result)
      .to have_attributes(output: "pf2c method=OTHER route=/ status=200\n[200, {}, [2]]\n3\n[]\n", errors: "")
  end

  describe "Sidekiq" do
    def with_process(*, **)
      pid = spawn(*, **)
      yield
    ensure
      Process.kill(:TERM, pid) && Process.wait(pid) if pid
    end

    it "labels and marks the jobs of a real server" do
      env = { "REDIS_URL" => "unix://#{File.expand_path("redis.sock")}", "PF2C_OUT" => "profile.msgpack",
              "PF2C_TIME_MODE" => "wall" }
      sidekiq = [RbConfig.ruby, "-I", File.join(Programs::ROOT, "lib"), "-rpf2c/autorun", "-rpf2c/sidekiq",
                 Gem.bin_path("sidekiq", "sidekiq"), "-c", "1", "-r", fixture("sidekiq_jobs")]
      with_process(*%w[redis-server --port 0 --unixsocket redis.sock --save], "", out: "redis.log") do
        eventually { File.socket?("redis.sock") }
        with_process(env, *sidekiq, %i[out err] => "sidekiq.log") { eventually { File.exist?("done") } }
      end
      timeline = Timeline.of_file
      expect(timeline.stacks(job: "NapJob").lines).to include(/NapJob#perform;Kernel#sleep/)
      expect(timeline.data(job: "NapJob")).to eq("job NapJob" => "queue=default")
      expect(timeline.data(job: "FailingJob")).to eq("job FailingJob" => "queue=default, error=KeyError")
    end

    it "joins a Sidekiq that is loaded already, and names the job that Active Job wraps" do
      answer_of(<<~RUBY)
        require "sidekiq"
        require "pf2c/sidekiq"
        job = { "class" => "Wrapper", "wrapped" => "Mail" }
        Pf2c.profile(out: "profile.msgpack") { Sidekiq.default_configuration.server_middleware.invoke(nil, job, "low") {} }
      RUBY
      expect(Timeline.of_file.data(job: "Mail")).to eq("job Mail" => "queue=low")
    end
  end
end
