#include "app/github/app/owner_config.h"

#include "app/github/api/contents.h"
#include "app/github/app/internal.h"
#include "app/github/app/pulls.h"

#define REPOSITORY ".github"

static bool read_at_tip(struct github_repo *home, const char *branch, struct buf *out,
                        struct error *err)
{
    static const char *const paths[] = {"glovebox.yml", "glovebox.yaml"};
    char tip[GITHUB_SHA_SIZE];
    /* A repository with no commit gives 409. */
    if (!github_branch_tip(home, branch, tip, err))
        return err->kind == ERR_INVALID;

    for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
        if (github_read_file_by(github_repo_client(home), tip, paths[i], out, err))
            return true;
        if (err->kind != ERR_NOT_FOUND)
            return false;
    }
    return true;
}

bool github_owner_config(struct github_repo *repo, struct buf *out, struct error *err)
{
    AUTO(github_repo) home = NULL;
    AUTO_FREE char *branch = NULL;
    if (!github_repo_open_sibling(repo, REPOSITORY, &home, &branch, err))
        return error_wrap(err, "looking for the " REPOSITORY " repository");
    if (home != NULL && !read_at_tip(home, branch, out, err))
        return error_wrap(err, "the defaults in the " REPOSITORY " repository");
    return true;
}
